package kernels

import (
	"fmt"
	"slices"
	"strings"
)

// Choice is the selector's verdict on one variant.
type Choice struct {
	Variant string `json:"variant"`
	Chosen  bool   `json:"chosen"`
	Reason  string `json:"reason"`
}

// variant is one row of a kernel table, for jobs of type J.
type variant[J any] struct {
	name string
	// refusal is why the variant cannot serve, or "" if it can.
	refusal func(J) string
	// priority ranks the variants that can serve, and says why. The highest wins.
	priority func(J) (int, string)
	plan     func(J)
}

func always[J any](priority int, why string) func(J) (int, string) {
	return func(J) (int, string) { return priority, why }
}

func servesAll[J any](J) string { return "" }

func variantNames[J any](table []variant[J]) []string {
	var names []string
	for _, v := range table {
		names = append(names, v.name)
	}
	return names
}

// choose takes the forced variant, or else the best one. With none, it returns the reason.
func choose[J any](table []variant[J], job J, forced string) (chosen *variant[J], choices []Choice, unsupported string) {
	forced = strings.ToLower(forced)
	best := 0
	for i, v := range table {
		priority, _ := v.priority(job)
		if v.refusal(job) == "" && (forced == "" || forced == v.name) && (chosen == nil || priority > best) {
			chosen, best = &table[i], priority
		}
	}
	var refusals []string
	for _, v := range table {
		priority, why := v.priority(job)
		choice := Choice{Variant: v.name, Chosen: chosen != nil && chosen.name == v.name}
		switch refusal := v.refusal(job); {
		case refusal != "":
			choice.Reason = refusal
			if forced == "" || forced == v.name {
				refusals = append(refusals, v.name+" "+refusal)
			}
		case forced == v.name:
			choice.Reason = "forced by --variant"
		case forced != "":
			choice.Reason = "could serve, but --variant forces " + forced
		case choice.Chosen:
			choice.Reason = fmt.Sprintf("has the highest priority, %d: %s", priority, why)
		default:
			choice.Reason = fmt.Sprintf("has priority %d, below %s's %d: %s", priority, chosen.name, best, why)
		}
		choices = append(choices, choice)
	}
	switch names := variantNames(table); {
	case chosen != nil:
	case forced != "" && !slices.Contains(names, forced):
		unsupported = fmt.Sprintf("%s is for another operation: this one has %s", forced, strings.Join(names, ", "))
	default:
		unsupported = strings.Join(refusals, "; ")
	}
	return chosen, choices, unsupported
}
