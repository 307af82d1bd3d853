package ui

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/fsnotify/fsnotify"

	"gputop/internal/kerneldir"
	"gputop/kernels"
	"gputop/ui/internal/draw"
)

// Editors save in several steps, so a folder is read once it has been quiet this long.
const settleTime = 150 * time.Millisecond

type watch struct {
	*fsnotify.Watcher
	folder string
}

// currentTemplate is the file of the line under the cursor, or else the kernel's own.
func currentTemplate(at place) string {
	if d := at.diagnostic; d != nil {
		_, stockErr := fs.Stat(kernels.Templates(), d.File)
		if _, edited := at.run.setup.Request.Options.Templates[d.File]; edited || stockErr == nil {
			return d.File
		}
	}
	return at.launch().Entry + ".cl"
}

func (m *model) editTemplate() tea.Cmd {
	at, found := m.currentKernel()
	if !found {
		m.say(draw.Caution, "there is no kernel to edit")
		return nil
	}
	name := currentTemplate(at)
	err := m.ensureKernelDir()
	if err == nil {
		_, err = kerneldir.Copy(m.setup.KernelDir, name)
	}
	if err != nil {
		m.complain(err)
		return nil
	}
	path, err := filepath.Abs(filepath.Join(m.setup.KernelDir, name))
	if err != nil {
		m.complain(err)
		return nil
	}
	// $EDITOR is a command line, as git takes it. The path goes in as an argument, never as code.
	editor := exec.Command("sh", "-c", cmp.Or(os.Getenv("EDITOR"), os.Getenv("VISUAL"), "vi")+` "$1"`, "sh", path)
	return tea.Batch(m.watchKernelDir(), tea.ExecProcess(editor, func(err error) tea.Msg {
		return event(func(m *model) tea.Cmd {
			if m.say(draw.Plain, "watching %s", path); err != nil {
				m.say(draw.Bad, "✗ $EDITOR failed on %s: %v", path, err)
			}
			return m.reloadTemplates()
		})
	}))
}

// ensureKernelDir makes a new folder, so that earlier edits neither apply nor get overwritten.
func (m *model) ensureKernelDir() error {
	if m.setup.KernelDir != "" {
		return nil
	}
	parent := filepath.Join(m.config.Home, "kernels")
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(parent, time.Now().Format("2006-01-02-"))
	if err != nil {
		return err
	}
	setup := m.setup
	setup.KernelDir = folder
	return m.adopt(setup)
}

func (m *model) stopWatching() {
	if m.watch != nil {
		_ = m.watch.Close() // It is being thrown away.
		m.watch = nil
	}
}

func (m *model) watchKernelDir() tea.Cmd {
	folder := m.setup.KernelDir
	if folder == "" || m.watch != nil && m.watch.folder == folder {
		return nil
	}
	m.stopWatching()
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		m.watch, err = &watch{watcher, folder}, watcher.Add(folder)
	}
	if err != nil {
		m.say(draw.Caution, "! %s cannot be watched: %v", folder, err)
		return nil
	}
	return m.watch.nextChange()
}

func (w *watch) nextChange() tea.Cmd {
	return background(func() event {
		var quiet <-chan time.Time
		for open := true; open; quiet = time.After(settleTime) {
			select {
			case _, open = <-w.Events:
			case _, open = <-w.Errors: // Lost events are a reason to look too.
			case <-quiet:
				return func(m *model) tea.Cmd { return tea.Batch(m.reloadTemplates(), w.nextChange()) }
			}
		}
		return do(func(*model) {})
	})
}

func readTemplates(folder string) (map[string]string, error) {
	templates, err := kerneldir.Read(folder)
	if errors.Is(err, kerneldir.ErrNoTemplates) {
		return nil, nil
	}
	return templates, err
}

// reloadTemplates reruns if any template has changed.
func (m *model) reloadTemplates() tea.Cmd {
	templates, err := readTemplates(m.setup.KernelDir)
	if err != nil || maps.Equal(templates, m.setup.Request.Options.Templates) {
		m.complain(err)
		return nil
	}
	setup := m.setup
	setup.Request.Options.Templates = templates
	if m.device == nil {
		m.setup = setup
		return nil
	}
	if err := m.adopt(setup); err != nil {
		m.complain(err)
		return nil
	}
	m.screen = nil
	return m.runSetup()
}
