package jsonscan

import (
	"bytes"
	"encoding/binary"
	"time"
)

// UUIDLength is the length of a UUID's text.
const UUIDLength = 36

// IsUUID reports whether b is hexadecimal digits of either case in groups of 8, 4,
// 4, 4 and 12, joined by hyphens. It accepts any version and variant.
func IsUUID(b []byte) bool {
	if len(b) != UUIDLength || b[8] != '-' || b[13] != '-' || b[18] != '-' || b[23] != '-' {
		return false
	}
	second := uint64(binary.LittleEndian.Uint32(b[9:])) | uint64(binary.LittleEndian.Uint32(b[14:]))<<32
	third := uint64(binary.LittleEndian.Uint32(b[19:])) | uint64(binary.LittleEndian.Uint32(b[24:]))<<32
	return hexBytes(Word(b, 0))&hexBytes(second)&hexBytes(third)&hexBytes(Word(b, 28))&highs == highs
}

// hexBytes returns a word in which every byte has its high bit set only if every byte of w is a hexadecimal digit.
func hexBytes(w uint64) uint64 {
	lower := w | 0x20*lows
	digit := (w + (0x80-'0')*lows) &^ (w + (0x7f-'9')*lows)
	letter := (lower + (0x80-'a')*lows) &^ (lower + (0x7f-'f')*lows)
	return (digit | letter) &^ w
}

// Timestamp is a parsed date and time of day, with the UTC offset if the text had one.
type Timestamp struct {
	nanos                            int32
	year                             int16
	offset                           int16
	month, day, hour, minute, second uint8
	zoned                            bool
}

// Offset returns the UTC offset in minutes, and whether the text had an offset.
func (t *Timestamp) Offset() (minutes int, written bool) { return int(t.offset), t.zoned }

// Time returns the instant in UTC. A timestamp without an offset is read in the
// zone local. A leap second is read as the second after it.
func (t *Timestamp) Time(local *time.Location) time.Time {
	if t.zoned {
		local = time.UTC
	}
	return time.Date(int(t.year), time.Month(t.month), int(t.day),
		int(t.hour), int(t.minute)-int(t.offset), int(t.second), int(t.nanos), local).UTC()
}

// IsDate reports whether b is an RFC 3339 full-date that exists, unlike 30 February.
func IsDate(b []byte) bool {
	var t Timestamp
	return len(b) == len(time.DateOnly) && t.parseDate(b)
}

// IsDateTime reports whether b is an RFC 3339 date-time, which has an offset.
func IsDateTime(b []byte) bool {
	var t Timestamp
	return t.Parse(b) && t.zoned
}

// Parse reads an RFC 3339 date-time or a local date-time. A local date-time has no
// offset and no leap second, and may have a space in place of the T.
func (t *Timestamp) Parse(b []byte) bool {
	if len(b) < len(time.DateTime) || !t.parseDate(b) || !t.parseClock(Word(b, 11)) {
		return false
	}
	separated := b[10]|0x20 == 't'
	zone := t.parseFraction(b[len(time.DateTime):])
	t.offset, t.zoned = 0, len(zone) > 0
	if !t.zoned {
		return (separated || b[10] == ' ') && t.second < 60
	}
	if len(zone) != 1 || zone[0]|0x20 != 'z' {
		var ok bool
		t.offset, ok = ParseOffset(zone)
		if !ok {
			return false
		}
	}
	return separated && (t.second < 60 || t.inLastMinuteOfUTCDay())
}

// ParseISO8601 reads what Parse reads, and also an offset written as +0200 or +02, and a space in place of the T
// before any offset.
func (t *Timestamp) ParseISO8601(b []byte) bool {
	if len(b) < len(time.DateTime) || b[10]|0x20 != 't' && b[10] != ' ' || !t.parseDate(b) || !t.parseClock(Word(b, 11)) {
		return false
	}
	zone := t.parseFraction(b[len(time.DateTime):])
	t.offset, t.zoned = 0, len(zone) > 0
	var ok bool
	switch len(zone) {
	case 0:
		return t.second < 60
	case len("Z"):
		ok = zone[0]|0x20 == 'z'
	case len("+02"):
		t.offset, ok = ParseOffset([]byte{zone[0], zone[1], zone[2], ':', '0', '0'})
	case len("+0200"):
		t.offset, ok = ParseOffset([]byte{zone[0], zone[1], zone[2], ':', zone[3], zone[4]})
	default:
		t.offset, ok = ParseOffset(zone)
	}
	return ok && (t.second < 60 || t.inLastMinuteOfUTCDay())
}

func (t *Timestamp) inLastMinuteOfUTCDay() bool {
	const day = 24 * 60
	return (int(t.hour)*60+int(t.minute)-int(t.offset)+day)%day == day-1
}

// pairs checks that the eight bytes of w match layout, in which '0' stands for any digit. separators
// has 0xff at the bytes that are not digits. values[i] is the two-digit number that starts at byte i.
func pairs(w, layout, separators uint64) (values [8]byte, ok bool) {
	w ^= layout
	binary.LittleEndian.PutUint64(values[:], w*10+w>>8)
	return values, ((w+(0x80-10)*lows)|w)&highs|w&separators == 0
}

var monthDays = [...]uint8{0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// parseDate reads the first ten bytes of b.
func (t *Timestamp) parseDate(b []byte) bool {
	const layout, marks = 0x2d30302d30303030, 0xff0000ff00000000 // 0000-00-
	v, ok := pairs(Word(b, 0), layout, marks)
	t.year, t.month, t.day = int16(v[0])*100+int16(v[2]), v[5], twoDigits(b[8], b[9])
	if !ok || t.month > 12 || t.day == 0 || t.day > monthDays[t.month] {
		return false
	}
	return t.month != 2 || t.day != 29 || t.year%4 == 0 && (t.year%100 != 0 || t.year%400 == 0)
}

func (t *Timestamp) parseClock(w uint64) bool {
	const layout, marks = 0x30303a30303a3030, 0x0000ff0000ff0000 // 00:00:00
	v, ok := pairs(w, layout, marks)
	t.hour, t.minute, t.second = v[0], v[3], v[6]
	return ok && t.hour < 24 && t.minute < 60 && t.second <= 60
}

var nanosPerUnit = [...]int32{1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// parseFraction reads the fraction of a second, if any, and returns the rest.
func (t *Timestamp) parseFraction(b []byte) []byte {
	t.nanos = 0
	if At(b, 0) != '.' || !isDigit(At(b, 1)) {
		return b
	}
	i := 1
	for ; i < len(b) && isDigit(b[i]); i++ {
		if i <= len(nanosPerUnit) {
			t.nanos += int32(b[i]-'0') * nanosPerUnit[i-1]
		}
	}
	return b[i:]
}

// ParseOffset reads an offset such as +02:00 as minutes east of UTC.
func ParseOffset(b []byte) (minutes int16, ok bool) {
	if len(b) != len("+00:00") || b[3] != ':' {
		return 0, false
	}
	hour, minute := twoDigits(b[1], b[2]), twoDigits(b[4], b[5])
	minutes = int16(hour)*60 + int16(minute)
	if b[0] == '-' {
		minutes = -minutes
	}
	return minutes, (b[0] == '+' || b[0] == '-') && hour < 24 && minute < 60
}

// twoDigits returns a value over 99 unless both bytes are digits.
func twoDigits(tens, ones byte) uint8 {
	if !isDigit(tens) || !isDigit(ones) {
		return 0xff
	}
	return (tens-'0')*10 + ones - '0'
}

// Base64Length returns the number of bytes that b encodes, and whether b is standard base64, padded or not.
func Base64Length(b []byte) (length int, ok bool) {
	if len(b)%4 == 0 {
		b = bytes.TrimSuffix(bytes.TrimSuffix(b, padding), padding)
	}
	for _, c := range b {
		if (c|0x20)-'a' >= 26 && !isDigit(c) && c != '+' && c != '/' {
			return 0, false
		}
	}
	return len(b) * 3 / 4, len(b)%4 != 1
}

var padding = []byte{'='}
