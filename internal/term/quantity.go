package term

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Size is a number of bytes, as people write it.
type Size int64

func (s Size) String() string {
	value, unit := float64(s), 0
	for ; value >= 1024 && unit < 4; unit++ {
		value /= 1024
	}
	if unit == 0 {
		return fmt.Sprintf("%d B", int64(s))
	}
	return fmt.Sprintf("%.1f %ciB", value, " KMGT"[unit])
}

// Flag writes the size as one word of a command line.
func (s Size) Flag() string { return strings.ReplaceAll(s.String(), " ", "") }

// UnmarshalText reads 500m, 1.5 GiB or the like. As in git, k is 1024.
func (s *Size) UnmarshalText(text []byte) error {
	number, unit := splitQuantity(string(text))
	shift, known := map[string]int{"": 0, "k": 10, "m": 20, "g": 30, "t": 40}[strings.TrimSuffix(strings.TrimSuffix(unit, "ib"), "b")]
	bytes := number * float64(int64(1)<<shift)
	if !known || bytes < 0 || bytes > 1<<62 {
		return fmt.Errorf("%q is not a size such as 500m or 2g", text)
	}
	*s = Size(bytes)
	return nil
}

// Age is a span of time, as people write it.
type Age time.Duration

// UnmarshalText reads 12h, 30d, 8 weeks or the like. A bare m is refused, since it may mean months.
func (a *Age) UnmarshalText(text []byte) error {
	const day = 24 * time.Hour
	number, unit := splitQuantity(string(text))
	if len(unit) > 2 {
		unit = strings.TrimSuffix(unit, "s")
	}
	length, known := map[string]time.Duration{
		"s": time.Second, "second": time.Second, "min": time.Minute, "minute": time.Minute, "h": time.Hour, "hour": time.Hour,
		"d": day, "day": day, "w": 7 * day, "week": 7 * day, "month": 30 * day, "y": 365 * day, "year": 365 * day,
	}[unit]
	span := number * float64(length)
	if !known || span < 0 || span > 1<<62 {
		return fmt.Errorf("%q is not an age such as 90min, 12h, 30d, 8w or 6months", text)
	}
	*a = Age(span)
	return nil
}

// splitQuantity returns a negative number if the text starts with none.
func splitQuantity(text string) (number float64, unit string) {
	text = strings.ToLower(strings.TrimSpace(text))
	unit = strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(text[:len(text)-len(unit)], 64)
	if err != nil {
		number = -1
	}
	return number, strings.TrimSpace(unit)
}
