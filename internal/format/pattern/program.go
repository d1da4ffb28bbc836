package pattern

// program is a pattern compiled for the backtracking machine. Its size is proportional to the pattern's, because a
// counted repeat keeps its count in a register and is never unrolled.
type program struct {
	code []instruction
	// registers counts the registers. If the pattern has backreferences, registers 2n and 2n+1 hold the bounds of group n.
	registers int
	captures  bool
}

type opcode uint8

const (
	// opAccept ends the pattern, or the body of a lookaround.
	opAccept opcode = iota
	// opRun consumes from least to most characters of a set, as many as it can.
	opRun
	// opFork continues with the next instruction, and at target if that fails.
	opFork
	opJump
	// opMark stores the position in a register.
	opMark
	// opCapture sets a group to the text between the position and the one in a register.
	opCapture
	// opStartLoop zeroes a loop's count, which is in its register.
	opStartLoop
	// opLoop chooses between another iteration and the exit at target.
	opLoop
	// opIterate stores the position in the register after the count, and forgets the captures inside the loop.
	opIterate
	// opEndLoop counts an iteration, and returns to the opLoop at target.
	opEndLoop
	// opLook runs the instructions that follow as a lookaround, and continues at target.
	opLook
	opBackreference
	opStart
	opEnd
	opBoundary
)

type instruction struct {
	op opcode
	// backward is true inside a lookbehind, which ECMA-262 matches from right to left.
	backward         bool
	target, register int
	*node
}

func compileProgram(tree *syntaxTree) *program {
	p := &program{captures: len(tree.backreferences) > 0}
	if p.captures {
		p.registers = 2 * (tree.groups + 1)
	}
	p.compile(tree.root, false)
	p.emit(instruction{op: opAccept})
	return p
}

func (p *program) emit(in instruction) (index int) {
	p.code = append(p.code, in)
	return len(p.code) - 1
}

// land makes the instruction at index continue at the next instruction to be emitted.
func (p *program) land(index int) { p.code[index].target = len(p.code) }

func (p *program) compile(n *node, backward bool) {
	switch n.kind {
	case nodeSet:
		p.emit(instruction{op: opRun, backward: backward, node: &node{set: n.set, least: 1, most: 1}})
	case nodeSequence:
		for i := range n.parts {
			if backward {
				i = len(n.parts) - 1 - i
			}
			p.compile(n.parts[i], backward)
		}
	case nodeChoice:
		p.compileChoice(n, backward)
	case nodeCapture:
		p.compileCapture(n, backward)
	case nodeRepeat:
		p.compileRepeat(n, backward)
	case nodeLook:
		look := p.emit(instruction{op: opLook, node: n})
		p.compile(n.parts[0], n.behind)
		p.emit(instruction{op: opAccept})
		p.land(look)
	case nodeBackreference:
		p.emit(instruction{op: opBackreference, backward: backward, node: n})
	case nodeStart:
		p.emit(instruction{op: opStart})
	case nodeEnd:
		p.emit(instruction{op: opEnd})
	case nodeBoundary:
		p.emit(instruction{op: opBoundary, node: n})
	}
}

func (p *program) compileChoice(n *node, backward bool) {
	last := len(n.parts) - 1
	var exits []int
	for _, part := range n.parts[:last] {
		fork := p.emit(instruction{op: opFork})
		p.compile(part, backward)
		exits = append(exits, p.emit(instruction{op: opJump}))
		p.land(fork)
	}
	p.compile(n.parts[last], backward)
	for _, exit := range exits {
		p.land(exit)
	}
}

func (p *program) compileCapture(n *node, backward bool) {
	if !p.captures {
		p.compile(n.parts[0], backward)
		return
	}
	register := p.registers
	p.registers++
	p.emit(instruction{op: opMark, register: register})
	p.compile(n.parts[0], backward)
	p.emit(instruction{op: opCapture, register: register, node: n})
}

func (p *program) compileRepeat(n *node, backward bool) {
	body := n.parts[0]
	if body.kind == nodeSet && !n.lazy {
		p.emit(instruction{op: opRun, backward: backward, node: &node{set: body.set, least: n.least, most: n.most}})
		return
	}
	register := p.registers
	p.registers += 2
	p.emit(instruction{op: opStartLoop, register: register})
	loop := p.emit(instruction{op: opLoop, register: register, node: n})
	p.emit(instruction{op: opIterate, register: register, node: n})
	p.compile(body, backward)
	p.emit(instruction{op: opEndLoop, register: register, target: loop, node: n})
	p.land(loop)
}
