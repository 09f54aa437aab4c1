package admin

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"devspace/server/owner"
)

// unit is a word for an amount. names[0] is what the form shows, and an "s" may follow any of them.
type unit struct {
	amount int64
	names  []string
}

// Each list goes from the largest unit to the smallest.
var (
	sizeUnits = []unit{
		{1 << 40, []string{"TiB", "TB", "T"}}, {1 << 30, []string{"GiB", "GB", "G"}}, {1 << 20, []string{"MiB", "MB", "M"}},
		{1 << 10, []string{"KiB", "KB", "K"}}, {1, []string{"byte", "B"}},
	}
	timeUnits = []unit{
		{86_400_000, []string{"day", "d"}}, {3_600_000, []string{"hour", "h"}}, {60_000, []string{"minute", "min", "m"}},
		{1000, []string{"second", "sec", "s"}}, {1, []string{"millisecond", "ms"}},
	}
	amountWithUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*([A-Za-z]+)$`)
	rangeInError   = regexp.MustCompile(`^".*" is not a whole number from (\d+) to (\d+)$`)
)

// measure converts between a setting's stored number and the same amount in words, such as "64 MiB" or "6 hours".
type measure struct {
	units []unit
	// stored is the amount that one in config.json stands for.
	stored int64
}

// measureOf knows a setting's unit by the end of its key. It reports false for one that has none.
func measureOf(key string) (measure, bool) {
	switch {
	case strings.HasSuffix(key, "Bytes"):
		return measure{sizeUnits, 1}, true
	case strings.HasSuffix(key, "Ms"):
		return measure{timeUnits, 1}, true
	case strings.HasSuffix(key, "Seconds"):
		return measure{timeUnits, 1000}, true
	}
	return measure{}, false
}

// inWords uses the largest unit that loses nothing. What is no number stays as it is.
func (m measure) inWords(stored string) string {
	n, err := strconv.ParseInt(stored, 10, 64)
	if err != nil || n <= 0 || n > math.MaxInt64/m.stored {
		return stored
	}
	for _, u := range m.units {
		if amount := n * m.stored; amount%u.amount == 0 && strings.HasSuffix(u.names[0], "iB") {
			return fmt.Sprint(amount/u.amount, " ", u.names[0])
		} else if amount%u.amount == 0 {
			return owner.Count(int(amount/u.amount), u.names[0])
		}
	}
	return stored
}

// toStored reads an amount in words. A bare number is in the stored unit, and stays as it is with all else.
func (m measure) toStored(typed string) string {
	match := amountWithUnit.FindStringSubmatch(typed)
	if match == nil {
		return typed
	}
	for _, u := range m.units {
		for _, name := range u.names {
			if strings.EqualFold(match[2], name) || len(name) > 1 && strings.EqualFold(match[2], name+"s") {
				n, _ := strconv.ParseFloat(match[1], 64)
				// Rounding to a thousandth removes only the error of binary fractions.
				return strconv.FormatFloat(math.Round(n*float64(u.amount)*1000/float64(m.stored))/1000, 'f', -1, 64)
			}
		}
	}
	return typed
}

// explain rewords a refusal of the stored number in the form's own units.
func (m measure) explain(typed string, refusal error) error {
	bounds := rangeInError.FindStringSubmatch(refusal.Error())
	if bounds == nil {
		return refusal
	}
	step := strings.TrimPrefix(m.inWords("1"), "1 ")
	return fmt.Errorf("%q is not an amount from %s to %s, in whole %ss",
		typed, m.inWords(bounds[1]), m.inWords(bounds[2]), step)
}
