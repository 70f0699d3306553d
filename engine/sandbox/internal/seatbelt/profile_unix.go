//go:build unix

// Package seatbelt is the macOS back end. The profile is built on every Unix system, so that it can be tested on Linux.
package seatbelt

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"paddock/engine/sandbox/internal/plan"

	"paddock/engine/policy"
)

// baseRules is what ordinary programs need. It opens no file and no host.
// Apple Events, Launch Services, the pasteboard and the keychain's server stay
// closed, since each leads out of the sandbox.
const baseRules = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(allow user-preference-read ipc-posix-shm ipc-posix-sem pseudo-tty iokit-get-properties)
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow system-socket (socket-domain AF_UNIX))
(allow mach-lookup
  (global-name "com.apple.logd") (global-name "com.apple.system.logger") (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.cfprefsd.agent") (global-name "com.apple.cfprefsd.daemon")
  (global-name "com.apple.fonts") (global-name "com.apple.FontObjectsServer") (global-name "com.apple.PowerManagement.control")
  (global-name "com.apple.trustd.agent"))
`

// deviceRules comes after the policy's own rules, since the last match wins.
const deviceRules = `(allow file-read-metadata (vnode-type DIRECTORY) (vnode-type SYMLINK))
(allow file-read* (literal "/"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/dtracehelper")
  (literal "/dev/tty") (literal "/dev/ptmx") (subpath "/dev/fd")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(deny file-ioctl (ioctl-command TIOCSTI))
`

// maxParameterLength is under the length at which a string voids the whole profile.
const maxParameterLength = 1000

// Profile is a Seatbelt profile. Paths and names go in as parameters, so none is ever quoted.
type Profile struct {
	text strings.Builder
	// Parameters holds the value of P0, P1 and so on.
	Parameters []string
}

func (s *Profile) String() string { return s.text.String() }

func (s *Profile) addRule(verdict, operations, filter, value string) {
	fmt.Fprintf(&s.text, "(%s %s %s)\n", verdict, operations, strings.Replace(filter, "_", `(param "P`+strconv.Itoa(len(s.Parameters))+`")`, 1))
	s.Parameters = append(s.Parameters, value)
}

// BuildArgs returns the arguments of sandbox-exec. It fails if a parameter is too long for Seatbelt.
func (s *Profile) BuildArgs() ([]string, error) {
	args := []string{"-p", s.text.String()}
	for i, value := range s.Parameters {
		if len(value) > maxParameterLength {
			return nil, fmt.Errorf("%.80s… is longer than the %d bytes that Seatbelt takes\n  name a directory above it instead", value, maxParameterLength)
		}
		args = append(args, "-D", "P"+strconv.Itoa(i)+"="+value)
	}
	return append(args, "--"), nil
}

// BuildProfile returns the profile for p. terminal is the device of the caller's terminal, or "".
func BuildProfile(p *plan.Plan, proxyPort uint16, terminal string) *Profile {
	s := &Profile{}
	s.text.WriteString(baseRules)
	s.addFileRules(p)
	s.text.WriteString(deviceRules)
	if terminal != "" {
		s.addRule("allow", "file-read* file-write-data file-ioctl", "(require-all (literal _) (require-not (ioctl-command TIOCSTI)))", terminal)
	}

	// The loopback is the host's own, so a port that is open inside is open to the host's servers too.
	outbound := []uint16{proxyPort}
	for _, dst := range p.Loopback {
		outbound = append(outbound, dst.Port)
	}
	for _, port := range append(outbound, p.PublishedPorts...) {
		fmt.Fprintf(&s.text, "(allow network-outbound (remote ip \"localhost:%d\"))\n", port)
	}
	for _, port := range p.PublishedPorts {
		fmt.Fprintf(&s.text, "(allow network-bind network-inbound (local ip \"localhost:%d\"))\n", port)
	}
	if p.LocalBinding {
		s.text.WriteString("(allow network-bind network-inbound (local ip \"localhost:*\"))\n(allow network-outbound (remote ip \"localhost:*\"))\n")
	}
	if p.AllSockets {
		s.text.WriteString("(allow network-bind (local unix-socket))\n(allow network-outbound (remote unix-socket))\n")
	}
	for _, socket := range p.SocketPaths {
		s.addRule("allow", "network-bind", "(local unix-socket (subpath _))", socket)
		s.addRule("allow", "network-outbound", "(remote unix-socket (subpath _))", socket)
	}
	s.addRule("deny", "network-outbound", "(remote unix-socket (subpath _))", p.Resolve(p.Dirs.Runtime).Path)
	for _, service := range p.MachServices {
		filter := "(global-name _)"
		if strings.HasSuffix(service, "*") {
			filter = "(global-name-prefix _)"
		}
		s.addRule("allow", "mach-lookup", filter, strings.TrimSuffix(service, "*"))
	}
	return s
}

// addFileRules relies on the order of regions: the last rule that matches wins, and that is the deepest.
func (s *Profile) addFileRules(p *plan.Plan) {
	regions := p.Layout.Sort()
	fixed := slices.AppendSeq(plan.ListPinnedDirs(regions), maps.Keys(p.ProtectedLinks))
	for _, r := range regions {
		switch r.Effect {
		case policy.Writable:
			s.addRule("allow", "file-read* file-write*", "(subpath _)", r.Path)
			if protectsNames(p, r) {
				s.addNamePatterns(r.Path)
			}
			s.addGlobPatterns(p, r)
			fixed = append(fixed, r.Path)
		case policy.Readable:
			s.addRule("allow", "file-read*", "(subpath _)", r.Path)
			s.addRule("deny", "file-write*", "(subpath _)", r.Path)
		default:
			s.addRule("deny", "file-read* file-write*", "(subpath _)", r.Path)
		}
	}
	for _, path := range fixed {
		s.addRule("deny", "file-write-unlink file-write-create", "(literal _)", path)
	}
}
