package ui

import (
	"slices"
	"strings"
	"unicode/utf8"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"gputop/ui/internal/draw"
)

// prompt is one line of typing in the footer. An error leaves it open, with the reason below.
type prompt struct {
	label string
	input textinput.Model
	// accept is called on Enter, and changed, if set, after every edit and with "" on Esc.
	accept  func(m *model, text string) (tea.Cmd, error)
	changed func(m *model, text string)
	// complete lists the words that may follow the text before the cursor's word.
	complete func(before string) []string
	err      error
}

func (m *model) ask(p prompt, initial string) {
	p.input = textinput.New()
	p.input.SetVirtualCursor(false)
	// Its own paste key would run a clipboard program on the remote box.
	p.input.KeyMap.Paste.SetEnabled(false)
	p.input.Focus()
	p.input.SetValue(initial)
	m.prompt = &p
}

func (p *prompt) press(m *model, key tea.KeyPressMsg) (cmd tea.Cmd) {
	switch key.String() {
	case "enter":
		if cmd, p.err = p.accept(m, strings.TrimSpace(p.input.Value())); p.err == nil {
			m.prompt = nil
		}
	case "esc", "ctrl+c":
		if m.prompt = nil; p.changed != nil {
			p.changed(m, "")
		}
	case "tab":
		p.completeWord()
	case "up":
		m.move(m.active(), -1)
	case "down":
		m.move(m.active(), 1)
	default:
		cmd = p.edit(m, key)
	}
	return cmd
}

func (p *prompt) edit(m *model, msg tea.Msg) (cmd tea.Cmd) {
	p.input, cmd = p.input.Update(msg)
	if p.err = nil; p.changed != nil {
		p.changed(m, p.input.Value())
	}
	return cmd
}

func (p *prompt) aroundCursor() (before, after string) {
	runes := []rune(p.input.Value())
	return string(runes[:p.input.Position()]), string(runes[p.input.Position():])
}

// candidates gives the word at the cursor and what it could become.
func (p *prompt) candidates() (word string, matches []string) {
	if p.complete == nil {
		return "", nil
	}
	before, _ := p.aroundCursor()
	start := strings.LastIndexAny(before, " ,:/") + 1
	word = before[start:]
	return word, slices.DeleteFunc(slices.Clone(p.complete(before[:start])), func(c string) bool { return !strings.HasPrefix(c, word) })
}

// completeWord goes as far as all the candidates agree, as a shell does.
func (p *prompt) completeWord() {
	word, matches := p.candidates()
	if len(matches) == 0 {
		return
	}
	shared := matches[0]
	for _, match := range matches {
		for !strings.HasPrefix(match, shared) {
			_, size := utf8.DecodeLastRuneInString(shared)
			shared = shared[:len(shared)-size]
		}
	}
	before, after := p.aroundCursor()
	before += shared[len(word):]
	p.input.SetValue(before + after)
	p.input.SetCursor(len([]rune(before)))
}

func (p *prompt) lines(width int) []draw.Line {
	before, after := p.aroundCursor()
	shown, rest := []rune(before), []rune(after+" ")
	shown = shown[max(0, len(shown)-max(0, width-len(p.label)-4)):]
	typed := draw.Line{draw.Accent.Of(" " + p.label + " "), draw.Plain.Of(string(shown)), draw.Selected.Of(string(rest[:1])), draw.Plain.Of(string(rest[1:]))}
	below := hint("enter", "accept").Then(hint("esc", "cancel")...)
	if _, matches := p.candidates(); p.err != nil {
		below = draw.Line{draw.Bad.Of(" ✗ " + p.err.Error())}
	} else if len(matches) > 0 {
		below = below.Then(hint("tab", strings.Join(matches, " "))...)
	}
	return []draw.Line{typed, below}
}

// askFilter narrows a list as the user types. Esc clears the filter.
func (m *model) askFilter(label, initial string, changed func(m *model, filter string)) {
	m.ask(prompt{label: label, changed: changed, accept: func(*model, string) (tea.Cmd, error) { return nil, nil }}, initial)
}

// passes reports whether a row's words have the filter in them, in any letter case.
func passes(filter string, words ...string) bool {
	return strings.Contains(strings.ToLower(strings.Join(words, " ")), strings.ToLower(filter))
}
