package hook

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"paddock/app/control"
	"paddock/engine/activity"
	"paddock/engine/policy"
	"paddock/engine/proxy"
)

const resolveTimeout = 2 * time.Second

func (h *handler) checkFetch() output {
	address, err := url.Parse(strings.TrimSpace(h.Input.getString("url")))
	if err != nil {
		return deny("cannot parse the URL: " + err.Error())
	}
	// WebFetch upgrades http to https.
	destination, err := policy.ParseDestination(address.Host, 443)
	if err != nil {
		return deny("cannot parse the URL's host: " + err.Error())
	}
	view := h.claude.View
	var wasAsked bool
	decision := decideFetch(view.Network(), destination, address.Path, resolveHost, func() policy.Decision {
		wasAsked = true
		return h.askAboutHost(destination, address)
	})
	h.log(activity.Row{Host: destination.Host, Port: destination.Port, Decision: decision})
	switch {
	case decision.Verdict != policy.Allow:
		return deny((&proxy.Refusal{Destination: destination, Decision: decision}).Error())
	case wasAsked || h.isAutoAllowOn():
		return output{Decision: policy.Allow, Reason: "paddock: " + decision.Why()}
	}
	return output{}
}

// askAboutHost prompts as the proxy does. "Always" changes the settings, so they are read again.
func (h *handler) askAboutHost(destination policy.Destination, address *url.URL) policy.Decision {
	answer := control.Ask(context.Background(), h.store.Dirs(), destination, h.getRequester("WebFetch "+address.String()))
	view, err := h.store.View(h.claude.View.Cwd)
	if err != nil {
		return policy.Decision{Verdict: policy.Deny, Reason: err.Error()}
	}
	if decision := view.Network().Decide(destination); decision.Verdict != policy.Ask {
		return decision
	}
	return answer
}

func resolveHost(host string) []netip.Addr {
	ctx, cancel := context.WithTimeout(context.Background(), resolveTimeout)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // behind an upstream proxy, names may not resolve here
	return addresses
}

// decideFetch applies the proxy's rules to a GET of path. It resolves the host only once that is allowed, because a lookup can carry data.
func decideFetch(rules *policy.Network, destination policy.Destination, path string, resolve func(string) []netip.Addr, ask func() policy.Decision) policy.Decision {
	decision := rules.Decide(destination)
	if decision.Verdict == policy.Deny {
		return decision
	}
	if _, isLimited := rules.Limited(destination); isLimited {
		normalized, isSafe := policy.NormalizePath(path)
		if !isSafe {
			return policy.Decision{Verdict: policy.Deny, Reason: "it has request rules, and servers could read this path in several ways", Mend: "remove the dot segments and control characters"}
		}
		if limit := rules.DecideRequest(destination, "GET", normalized); limit.Verdict != policy.Allow {
			return limit
		}
	}
	if decision.Verdict == policy.Ask {
		decision = ask()
	}
	if decision.Verdict != policy.Allow || destination.IsLocalhost() {
		return decision
	}
	for _, address := range resolve(destination.Host) {
		if refusal := rules.DecideAddress(netip.AddrPortFrom(address, destination.Port)); refusal.Verdict != policy.Allow {
			return refusal
		}
	}
	return decision
}
