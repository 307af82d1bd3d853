package report

// Table aligns rows of any text into columns.
func Table(rows [][]string) string {
	var p page
	p.table("", rows)
	return p.String()
}
