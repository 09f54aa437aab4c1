package match

import (
	"bytes"
	"math"
	"slices"
	"unicode/utf8"
)

// maxAnchors is the size of the largest class that is looked for, one character at a time.
const maxAnchors = 64

// byteRates are rough shares of the bytes of source code.
var byteRates = func() (rates [256]float64) {
	for i := range rates {
		rates[i] = 0.0005
	}
	for rate, group := range map[float64]string{
		0.12: " ", 0.05: "e\t", 0.035: "t0\nr", 0.027: "nasio,", 0.016: "cludfx.1", 0.011: "p()m2/",
		0.008: `g"hb:=_346`, 0.0055: "vA8ST5{}", 0.004: "yEIRCO79", 0.003: "PMNDLkwF-[]", 0.002: "BVU*\\",
		0.0013: "GHXW&<>;'+", 0.0008: "zqjKY!|%",
	} {
		for _, b := range []byte(group) {
			rates[b] = rate
		}
	}
	return rates
}()

// lastByte returns the last byte of a character's UTF-8, which varies most within an alphabet.
func lastByte(r rune) byte {
	var encoded [utf8.UTFMax]byte
	return encoded[utf8.EncodeRune(encoded[:], r)-1]
}

func rateOf(ranges []rune) float64 {
	rate, count := 0.0, 0
	for span := range slices.Chunk(ranges, 2) {
		if count += int(span[1]-span[0]) + 1; count > maxAnchors {
			return math.Inf(1)
		}
		for r := span[0]; r <= span[1]; r++ {
			rate += byteRates[lastByte(r)]
		}
	}
	return rate
}

// probe finds its anchor byte with the fast bytes.IndexByte, and then checks the needles around it.
type probe struct {
	anchor  byte
	needles []splitNeedle
}

// splitNeedle is a needle cut after its rarest character.
type splitNeedle struct{ upTo, after needle }

// probesFor returns no probes if running the regexp on every line would be as quick.
func probesFor(needles []needle) []probe {
	const regexpPerByte = 50
	if c := cost(needles); math.IsInf(c, 1) || c > regexpPerByte*float64(len(needles)) {
		return nil
	}
	var probes []probe
	for _, n := range needles {
		rarest := n.rarest()
		for span := range slices.Chunk(n[rarest].ranges, 2) {
			for r := span[0]; r <= span[1]; r++ {
				i := slices.IndexFunc(probes, func(p probe) bool { return p.anchor == lastByte(r) })
				if i < 0 {
					i, probes = len(probes), append(probes, probe{anchor: lastByte(r)})
				}
				probes[i].needles = append(probes[i].needles, splitNeedle{n[:rarest+1], n[rarest+1:]})
			}
		}
	}
	return probes
}

// find returns the offset of the first anchor at or after at that is part of a needle, or len(text).
func (p *probe) find(text []byte, at int) int {
	for {
		n := bytes.IndexByte(text[at:], p.anchor)
		if n < 0 {
			return len(text)
		}
		at += n + 1
		for i := range p.needles {
			if p.needles[i].fits(text[:at], text[at:]) {
				return at - 1
			}
		}
	}
}

// fits relies on no class holding U+FFFD, which is what the ends of the text decode as.
func (n *splitNeedle) fits(upTo, after []byte) bool {
	for i := range n.after {
		r, size := utf8.DecodeRune(after)
		if !inRanges(n.after[i].ranges, r) {
			return false
		}
		after = after[size:]
	}
	for i := len(n.upTo) - 1; i >= 0; i-- {
		r, size := utf8.DecodeLastRune(upTo)
		if !inRanges(n.upTo[i].ranges, r) {
			return false
		}
		upTo = upTo[:len(upTo)-size]
	}
	return true
}

// hits merges the results of several probes, so that each probe scans the text only once.
type hits struct {
	probes []probe
	text   []byte
	ahead  []int // the next result of each probe
}

func newHits(probes []probe, text []byte) hits {
	return hits{probes, text, slices.Repeat([]int{-1}, len(probes))}
}

// next returns the first offset at or after at whose line may match, or len(text).
func (h hits) next(at int) int {
	if len(h.probes) == 0 {
		return at
	}
	for i := range h.probes {
		if h.ahead[i] < at {
			h.ahead[i] = h.probes[i].find(h.text, at)
		}
	}
	return slices.Min(h.ahead)
}
