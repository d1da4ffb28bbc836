package pattern

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"
)

const (
	// maxFrames limits the machine's stack to 24 MiB. A match that needs more has exceeded its budget.
	maxFrames = 1 << 20
	// maxPooledFrames is the largest stack that is kept for the next match.
	maxPooledFrames = 1 << 12

	// unset is the value of a register that holds nothing, and failed is the position after a failed instruction.
	unset, failed = -1, -1
)

// machine runs one program on one text, with the semantics of ECMA-262's section "Pattern Semantics".
type machine struct {
	*program
	text   []byte
	values []int
	stack  []frame
	steps  Budget
}

type frameKind uint8

const (
	// resume is an alternative that has not been tried: the instruction at index, at the position value.
	resume frameKind = iota
	// shorten is the opRun at index, which ended at value and may give back characters as far as limit.
	shorten
	// restore is the earlier value of the register at index.
	restore
)

type frame struct {
	kind         frameKind
	index        int32
	value, limit int
}

var machines = sync.Pool{New: func() any { return new(machine) }}

func (p *program) search(text []byte, budget *Budget) (found bool) {
	m := machines.Get().(*machine)
	m.program, m.text, m.stack, m.steps = p, text, m.stack[:0], *budget-Budget(p.registers)
	m.values = m.values[:0]
	for i := 0; i < p.registers && m.steps >= 0; i++ {
		m.values = append(m.values, unset)
	}
	for start := 0; start != failed && m.steps >= 0; _, start = m.read(start, false) {
		found = m.run(0, start)
		if found || p.code[0].op == opStart {
			break
		}
	}
	*budget = m.steps
	m.program, m.text = nil, nil
	if cap(m.stack) <= maxPooledFrames {
		machines.Put(m)
	}
	return found
}

// run reports whether the instructions from pc reach an opAccept. On failure it leaves the stack and the registers as
// it found them, unless the steps ran out.
func (m *machine) run(pc, at int) bool {
	base := len(m.stack)
	for m.steps--; m.steps >= 0; m.steps-- {
		if m.code[pc].op == opAccept {
			return true
		}
		pc, at = m.execute(pc, at)
		if at == failed {
			pc, at = m.backtrack(base)
		}
		if at == failed {
			break
		}
	}
	return false
}

// execute runs one instruction, and returns the next instruction and position.
func (m *machine) execute(pc, at int) (int, int) {
	in := &m.code[pc]
	holds := true
	switch in.op {
	case opRun:
		at = m.consume(pc, at)
	case opFork:
		m.push(resume, in.target, at, 0)
	case opJump:
		return in.target, at
	case opMark:
		m.store(in.register, at)
	case opCapture:
		m.store(2*in.group, min(at, m.values[in.register]))
		m.store(2*in.group+1, max(at, m.values[in.register]))
	case opStartLoop:
		m.store(in.register, 0)
	case opLoop:
		return m.loop(pc, at), at
	case opIterate:
		m.store(in.register+1, at)
		for group := in.group + 1; m.captures && group <= in.lastGroup; group++ {
			m.steps--
			m.store(2*group, unset)
		}
	case opEndLoop:
		// An optional iteration that consumes nothing fails, so that the loop ends.
		if m.values[in.register] >= in.least && at == m.values[in.register+1] {
			return pc, failed
		}
		m.store(in.register, m.values[in.register]+1)
		return in.target, at
	case opLook:
		if m.look(pc+1, at) != in.negated {
			return in.target, at
		}
		holds = false
	case opBackreference:
		at = m.repeatGroup(in, at)
	case opStart:
		holds = at == 0
	case opEnd:
		holds = at == len(m.text)
	case opBoundary:
		holds = (m.isWord(at-1) != m.isWord(at)) != in.negated
	}
	if !holds {
		return pc, failed
	}
	return pc + 1, at
}

// backtrack returns the latest untried alternative above base, and restores the registers that it had.
func (m *machine) backtrack(base int) (pc, at int) {
	for len(m.stack) > base && m.steps >= 0 {
		top := m.stack[len(m.stack)-1]
		m.stack = m.stack[:len(m.stack)-1]
		pc = int(top.index)
		switch top.kind {
		case restore:
			m.values[top.index] = top.value
		case resume:
			return pc, top.value
		case shorten:
			_, at = m.read(top.value, !m.code[pc].backward)
			if at != top.limit {
				m.push(shorten, pc, at, top.limit)
			}
			return pc + 1, at
		}
	}
	return 0, failed
}

func (m *machine) push(kind frameKind, index, value, limit int) {
	if len(m.stack) == maxFrames {
		m.steps = -1
		return
	}
	m.stack = append(m.stack, frame{kind, int32(index), value, limit})
}

func (m *machine) store(register, value int) {
	if m.values[register] != value {
		m.push(restore, register, m.values[register], 0)
		m.values[register] = value
	}
}

// read returns the character after a position, or before it, and the position beyond that character.
func (m *machine) read(at int, backward bool) (c rune, next int) {
	var size int
	if backward {
		c, size = utf8.DecodeLastRune(m.text[:at])
		size = -size
	} else {
		c, size = utf8.DecodeRune(m.text[at:])
	}
	if size == 0 {
		return 0, failed
	}
	return c, at + size
}

func (m *machine) consume(pc, at int) int {
	in := &m.code[pc]
	taken, shortest := 0, at
	for taken < in.most && m.steps >= 0 {
		m.steps -= in.set.cost()
		c, next := m.read(at, in.backward)
		if next == failed || !in.set.has(c) {
			break
		}
		at = next
		taken++
		if taken == in.least {
			shortest = at
		}
	}
	if taken < in.least {
		return failed
	}
	if at != shortest {
		m.push(shorten, pc, at, shortest)
	}
	return at
}

func (m *machine) loop(pc, at int) (next int) {
	in := &m.code[pc]
	switch count := m.values[in.register]; {
	case count < in.least:
	case count >= in.most:
		return in.target
	case in.lazy:
		m.push(resume, pc+1, at, 0)
		return in.target
	default:
		m.push(resume, in.target, at, 0)
	}
	return pc + 1
}

// look runs the body of a lookaround. A body that matches keeps its captures, but is never tried in another way.
func (m *machine) look(pc, at int) bool {
	base := len(m.stack)
	if !m.run(pc, at) {
		return false
	}
	m.steps -= Budget(len(m.stack) - base)
	kept := slices.DeleteFunc(m.stack[base:], func(f frame) bool { return f.kind != restore })
	m.stack = m.stack[:base+len(kept)]
	return true
}

// repeatGroup consumes the text that a group captured. A group that has captured nothing matches the empty string.
func (m *machine) repeatGroup(in *instruction, at int) int {
	start, end := m.values[2*in.group], m.values[2*in.group+1]
	if start == unset {
		return at
	}
	m.steps -= Budget(end-start) / 16
	switch captured := m.text[start:end]; {
	case in.backward && bytes.HasSuffix(m.text[:at], captured):
		return at - len(captured)
	case !in.backward && bytes.HasPrefix(m.text[at:], captured):
		return at + len(captured)
	}
	return failed
}

func (m *machine) isWord(at int) bool {
	return at >= 0 && at < len(m.text) && word.has(rune(m.text[at]))
}
