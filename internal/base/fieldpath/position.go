package fieldpath

import "strconv"

// Position says where one value is in one record. The zero Position is the record itself.
type Position struct {
	// Path leaves array indexes out, as in items[].sku. Location has them, as in items[2].sku.
	Path, Location string
}

// Key is the position of the key called name in the object at p.
func (p Position) Key(name string) Position {
	return Position{Key(p.Path, name), Key(p.Location, name)}
}

// Item is the position of one element of the array at p.
func (p Position) Item(index int) Position {
	return Position{Items(p.Path), p.Location + "[" + strconv.Itoa(index) + "]"}
}

// MapValue is the position of any value of the map at p. It leaves out the key, which is data.
func (p Position) MapValue() Position {
	return Position{Values(p.Path), Values(p.Location)}
}
