package workload

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	grouped = regexp.MustCompile(`^[1-9]\d{0,2}(([, '’\x{a0}\x{202f}]\d{3})+|(\.\d{3}){2,})$`)
	// thousandOrOne is a thousand in Berlin and one in Boston.
	thousandOrOne = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)
	zeroFraction  = regexp.MustCompile(`[.,]0{1,2}$`)
	scientific    = regexp.MustCompile(`^(\d)[.,](\d+)[eE]\+?(\d{1,2})$`)
	notDigits     = regexp.MustCompile(`\D`)
)

// wholeNumber reads a positive one as a spreadsheet may have formatted it.
func wholeNumber(cell string) (int64, error) {
	if value, err := strconv.ParseInt(cell, 10, 64); err == nil && value > 0 {
		return value, nil
	}
	text := zeroFraction.ReplaceAllString(withoutExponent(cell), "")
	if grouped.MatchString(text) {
		text = notDigits.ReplaceAllString(text, "")
	}
	value, err := strconv.ParseInt(text, 10, 64)
	switch {
	case cell == "":
		return 0, errors.New("the cell is empty")
	case thousandOrOne.MatchString(text):
		return 0, fmt.Errorf("%s is ambiguous: write it without the point", cell)
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%.40s is too large", cell)
	case err != nil || value < 1:
		return 0, fmt.Errorf("%.40q is not a positive whole number in plain digits", cell)
	}
	return value, nil
}

// withoutExponent leaves 1.05E+06 alone: a spreadsheet has rounded it.
func withoutExponent(cell string) string {
	parts := scientific.FindStringSubmatch(cell)
	if parts == nil {
		return cell
	}
	places, _ := strconv.Atoi(parts[3]) // The pattern admits two digits at most.
	if len(parts[2]) < places || strings.Trim(parts[2][places:], "0") != "" {
		return cell
	}
	return parts[1] + parts[2][:places]
}
