package worker

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	processes "github.com/shirou/gopsutil/v3/process"
)

// launcherGrace lets the far side stop its workers, and srun give back its allocation.
const launcherGrace = 3 * time.Second

// launcher is a running ssh, srun or the like.
type launcher struct {
	*child
	stderr   chatter
	stopping sync.Once
	how      string
}

func launch(words []string, withTerminal bool, tell func(string)) (l *launcher, err error) {
	l = &launcher{stderr: chatter{tell: tell}}
	// To prompt, it must stay in gputop's process group. In a session of its own it has no
	// terminal, and fails instead of writing over the interface.
	l.child, err = spawn(words, &syscall.SysProcAttr{Setsid: !withTerminal}, &l.stderr)
	return l, err
}

// stop ends the launcher, waiting up to grace for it to leave by itself, and says how it ended.
func (l *launcher) stop(grace time.Duration) string {
	l.stopping.Do(func() {
		defer l.release()
		defer l.stderr.mute()
		// SIGTERM comes first so that ssh restores the terminal, and srun leaves its queue.
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			if l.leaves(grace) {
				l.how = cmp.Or(l.stderr.lastLine(), l.howItEnded())
				return
			}
			for _, pid := range family(l.pid) {
				_ = syscall.Kill(pid, signal) // It may have gone since.
			}
			grace = launcherGrace
		}
		l.leaves(grace)
		l.how = "it had to be killed"
	})
	return l.how
}

// family is a process and its descendants, since a launcher may be a script.
func family(pid int) []int {
	children := map[int][]int{}
	all, _ := processes.Processes() // Without the list, the launcher itself is still stopped.
	for _, p := range all {
		if parent, err := p.Ppid(); err == nil {
			children[int(parent)] = append(children[int(parent)], int(p.Pid))
		}
	}
	members := []int{pid}
	for i := 0; i < len(members); i++ {
		members = slices.Concat(members, children[members[i]])
	}
	return members
}

// chatter passes on what a launcher says while it connects, and keeps its last line.
type chatter struct {
	mutex      sync.Mutex
	tell       func(string)
	unfinished partialLine
	last       string
}

const maxChatter = 500

func (c *chatter) Write(data []byte) (int, error) {
	c.mutex.Lock()
	lines := c.unfinished.add(data, maxChatter)
	c.mutex.Unlock()
	for _, line := range lines {
		if line = strings.TrimRight(line, " \r"); line != "" {
			c.remember(line)
			c.say(line)
		}
	}
	return len(data), nil
}

func (c *chatter) remember(line string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.last = cmp.Or(line[:min(len(line), maxChatter)], c.last)
}

func (c *chatter) say(line string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.tell != nil {
		c.tell(line)
	}
}

// mute ends the telling, and forgets what was said so far: a banner is not why a line drops.
func (c *chatter) mute() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.tell, c.unfinished, c.last = nil, "", ""
}

func (c *chatter) lastLine() string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return strings.TrimRight(cmp.Or(strings.TrimSpace(string(c.unfinished)), c.last), ".")
}
