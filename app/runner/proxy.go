package runner

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strconv"
	"sync"
	"time"

	"paddock/app/control"
	"paddock/engine/activity"
	"paddock/engine/approval"
	"paddock/engine/policy"
	"paddock/engine/proxy"
	"paddock/engine/settings"
)

// routeCacheTime is how long the choice of upstream proxy is kept before the files are read again.
const routeCacheTime = time.Second

// NewProxy returns the proxy for a sandbox in cwd, or with no cwd for the attached port.
func NewProxy(store *settings.Store, cwd string, admit func(net.Conn) (*proxy.Gate, error)) *proxy.Server {
	var mu sync.Mutex
	var route proxy.Route
	var read time.Time
	return &proxy.Server{
		Admit: admit,
		Upstream: func(dst policy.Destination) (*url.URL, error) {
			mu.Lock()
			defer mu.Unlock()
			if time.Since(read) > routeCacheTime {
				view, err := store.View(cwd)
				if err != nil {
					return nil, err
				}
				route, read = selectRoute(view), time.Now()
			}
			return route.Choose(dst)
		},
		// Over the socket even in the service, whose connections may outlast it.
		Revoked: func() []policy.Rule {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			reply, _ := control.Call(ctx, store.Dirs(), control.Request{Op: control.OpRevoked})
			return reply.Revoked
		},
	}
}

// selectRoute prefers a run's custom proxy ports, then Paddock's config, then the environment.
func selectRoute(view *settings.View) proxy.Route {
	route := proxy.RouteFromEnv()
	if own := view.Config.UpstreamProxy; own != "" {
		route = proxy.Route{Other: own, NoProxy: route.NoProxy}
	}
	route.NoProxy = cmp.Or(view.Config.NoProxy, route.NoProxy)
	custom := func(key, scheme string) string {
		port, set := view.Value(key)
		attachment := view.Config.Attachment
		if !set || view.Cwd == "" || port.Text == strconv.Itoa(view.Config.Port) || attachment != nil && port.Text == attachment.Wrote[key] {
			return ""
		}
		return scheme + "://127.0.0.1:" + port.Text
	}
	if web, socks := custom(settings.KeyHTTPPort, "http"), custom(settings.KeySOCKSPort, "socks5h"); web != "" || socks != "" {
		route = proxy.Route{HTTP: web, HTTPS: web, Other: socks}
	}
	route.OwnPort = view.Config.Port
	return route
}

// NewLogRow returns the activity row for a request by command.
func NewLogRow(requester approval.Asker, command string, event proxy.Event) activity.Row {
	return activity.Row{
		Time: event.Time, Open: event.Open, Project: requester.Project, Session: requester.Session, Command: command,
		Host: event.Destination.Host, Port: event.Destination.Port, Decision: event.Decision, Sent: event.Sent, Received: event.Received,
	}
}
