package profile

import (
	"math"
	"slices"
)

// This file measures how well a field's values explain which keys the records have.

// maxKeyDepth is how many levels of keys count as evidence.
const maxKeyDepth = 3

// keysDiffer reports whether some key is in all objects of one node, and in none of the other's. If nulls is true, a
// null counts as an absent key.
func keysDiffer(a, b *Node, nulls bool, depth int) bool {
	if depth == maxKeyDepth || a.Counts.Object == 0 || b.Counts.Object == 0 {
		return false
	}
	lacks := func(whole, other *Node) bool {
		return slices.ContainsFunc(whole.Fields, func(f *Node) bool {
			same := other.Field(f.Name)
			return same == nil && f.Counts.Written() == whole.Counts.Object ||
				nulls && f.Counts.Present() == whole.Counts.Object && (same == nil || same.Counts.Present() == 0)
		})
	}
	return lacks(a, b) || lacks(b, a) || slices.ContainsFunc(a.Fields, func(f *Node) bool {
		same := b.Field(f.Name)
		return same != nil && keysDiffer(f, same, nulls, depth+1)
	})
}

// tellingKey is a key that the records of some types have, and those of others lack.
type tellingKey struct {
	// strength is the natural logarithm of the odds against that being chance.
	strength float64
	// has and lacks are sets of types, with one bit for each.
	has, lacks uint64
	// isNull says that the types which lack a value write the key with null.
	isNull bool
}

// occurrence counts the examined objects of one type, and those of them that have some key.
type occurrence struct {
	typeIndex     int
	objects, with float64
}

// typedNode is one type's node at some path. scale turns its counts into numbers of examined records.
type typedNode struct {
	*Node
	typeIndex int
	scale     float64
}

// tellingKeys returns the keys that the values of a separated split explain.
func (s *Split) tellingKeys() []tellingKey {
	var roots []typedNode
	for i, t := range s.Types {
		examined := min(t.Profile.Examined, t.Records)
		roots = append(roots, typedNode{&t.Profile.Root, i, float64(examined) / float64(max(t.Profile.Root.Counts.Written(), 1))})
	}
	return appendTellingKeys(nil, roots, s.isConventional(), 0)
}

func appendTellingKeys(keys []tellingKey, parents []typedNode, nulls bool, depth int) []tellingKey {
	parents = slices.DeleteFunc(parents, func(n typedNode) bool { return n.Counts.Object == 0 || n.Deep })
	if len(parents) < 2 || depth == maxKeyDepth {
		return keys
	}
	// For each key, byName holds the node that each parent has for it, or nil.
	var names []string
	byName := map[string][]*Node{}
	for i, parent := range parents {
		for _, f := range parent.Fields {
			if byName[f.Name] == nil {
				names, byName[f.Name] = append(names, f.Name), make([]*Node, len(parents))
			}
			byName[f.Name][i] = f
		}
	}
	written, present := make([]occurrence, len(parents)), make([]occurrence, len(parents))
	for _, name := range names {
		var children []typedNode
		for i, parent := range parents {
			written[i] = occurrence{typeIndex: parent.typeIndex, objects: float64(parent.Counts.Object) * parent.scale}
			present[i] = written[i]
			if f := byName[name][i]; f != nil {
				written[i].with, present[i].with = float64(f.Counts.Written())*parent.scale, float64(f.Counts.Present())*parent.scale
				children = append(children, typedNode{f, parent.typeIndex, parent.scale})
			}
		}
		key := weigh(written)
		if key.strength <= 0 && nulls {
			key = weigh(present)
			key.isNull = true
		}
		if key.strength > 0 {
			keys = append(keys, key)
		}
		keys = appendTellingKeys(keys, children, nulls, depth+1)
	}
	return keys
}

// weigh compares two ways to say which objects have a key: to pick them from all objects, or to pick the types that
// have it and then the objects within those types. The key's strength is what the second way saves. A field with a
// value for each record, such as an id, saves nothing.
func weigh(types []occurrence) (key tellingKey) {
	const nearlyAll, mostUnexplained = 0.95, 0.25
	var objects, with, typesWith, unexplained float64
	for _, t := range types {
		objects, with = objects+t.objects, with+t.with
		switch {
		case t.with <= (1-nearlyAll)*t.objects:
			key.lacks |= 1 << t.typeIndex
		case t.with >= nearlyAll*t.objects:
			key.has |= 1 << t.typeIndex
		}
	}
	if key.has == 0 || key.lacks == 0 {
		return tellingKey{}
	}
	for _, t := range types {
		if t.with > 0 {
			typesWith++
			unexplained += logChoose(t.objects, t.with)
		}
	}
	if all := logChoose(objects, with); unexplained <= mostUnexplained*all {
		key.strength = all - unexplained - logChoose(float64(len(types)), typesWith)
	}
	return key
}

// logChoose returns the natural logarithm of the number of ways to choose k things from n.
func logChoose(n, k float64) float64 {
	logFactorial := func(x float64) float64 {
		result, _ := math.Lgamma(x + 1)
		return result
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(max(n-k, 0))
}

// exclusive reports whether two of the given types each have a key, of at least this strength, that the other lacks.
func exclusive(keys []tellingKey, strength float64, types uint64) bool {
	for i, a := range keys {
		for _, b := range keys[:i] {
			if min(a.strength, b.strength) >= strength && a.has&b.lacks&types != 0 && b.has&a.lacks&types != 0 {
				return true
			}
		}
	}
	return false
}
