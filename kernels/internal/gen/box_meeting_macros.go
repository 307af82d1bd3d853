package gen

import "fmt"

// defineRow tells box_meeting.cl where a source's rows lie in their words.
func (k *Kernel) defineRow(s namedSchedule) {
	skew, reach := "0u", int64(1)
	if s.row.alignment < s.row.word {
		ofMove := s.ofMove(func(e edge) int64 { return map[bool]int64{false: e.from}[e.isRow] })
		skew = fmt.Sprintf("PLACE_IN(%[3]d, (uint)%[1]s_BOX_AT(box) + %[1]s_ITEM_FROM(box, item, move) + %[2]s %% %[3]d)", s.name, ofMove, s.row.word)
	}
	for _, e := range s.edges {
		reach += (e.size - 1) * e.from
	}
	k.Define(FromLayout, s.name+"_WORD", s.row.word)
	k.Define(FromLayout, s.name+"_REACH", reach)
	k.Define(FromLayout, s.name+"_ROW_ALIGNMENT", s.row.alignment)
	k.Define(FromLayout, s.name+"_ROW_PITCH", s.row.to)
	k.Define(FromLayout, s.name+"_ROW_SKEW(box, item, move)", skew)
	k.Define(FromLayout, s.name+"_EARLY(box, item, move)", fmt.Sprintf("((%s_ROW_SKEW(box, item, move) + (move) %% %[2]d) & %[2]d)", s.name, s.row.word))
}

// inRow leaves out the lanes of a word that lie before its row or after it.
func (s namedSchedule) inRow() []string {
	if s.row.alignment == s.row.word && s.row.size%s.row.word == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s < %d", s.place(func(e edge) bool { return e.isRow }), s.row.size)}
}

// notRepeated leaves out the moves that appendPlace repeats, which would compute on a result. It needs a grain of 1.
func (s schedule) notRepeated() (conditions []string) {
	items, moves := totals(s.edges)
	itemDivisor := int64(1)
	for i, e := range s.edges {
		item := term{"item", itemDivisor, e.items, 1}.text(items)
		itemDivisor *= e.items
		switch extra := e.rounds()*e.items - e.size; {
		case extra == 0:
		case e.rounds() == 1:
			conditions = append(conditions, fmt.Sprintf("%s < %d", item, e.size))
		default:
			round := term{"move", s.movesBefore(i), e.rounds(), 1}.text(moves)
			conditions = append(conditions, fmt.Sprintf("(%s < %d || %s >= %d)", round, e.rounds()-1, item, extra))
		}
	}
	return conditions
}
