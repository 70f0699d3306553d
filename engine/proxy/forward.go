package proxy

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/elazarl/goproxy"

	"paddock/engine/policy"
)

// forward sends one HTTP request on. Each request on a kept-alive connection is judged afresh.
func (s *Server) forward(r *http.Request, _ *goproxy.ProxyCtx) (*http.Response, error) {
	port := uint16(80)
	if r.URL.Scheme == "https" {
		port = 443
	}
	dst, err := policy.ParseDestination(r.URL.Host, port)
	if err != nil {
		return message(http.StatusBadRequest, err.Error()), nil
	}
	// Tokens can be masked in WebSocket frames, and not in another protocol such as h2c.
	if !strings.EqualFold(strings.Join(r.Header["Upgrade"], ","), "websocket") {
		r.Header.Del("Connection")
		r.Header.Del("Upgrade")
	}
	c := clientOf(r)
	p, err := c.judge(r.Context(), dst, againstRequestRules(dst, r))
	if err != nil {
		return failure(dst, err), nil
	}
	// A company proxy reads the name from Host, so that too is the spelling that was judged.
	if r.URL.Host = dst.String(); c.inside == nil {
		r.Host = strings.TrimSuffix(r.URL.Host, ":"+strconv.Itoa(int(port)))
	}
	if _, named := r.Header["User-Agent"]; !named {
		r.Header["User-Agent"] = nil // or net/http adds its own
	}
	if r.ContentLength != 0 {
		r.Body = &sentBody{r.Body, p}
	}
	s.reviewer.watch(p, false, c.cut)
	response, err := s.send(r, p)
	if err != nil {
		return failure(dst, p.end(err)), nil
	}
	body := &reportedBody{response.Body, p}
	if socket, upgraded := response.Body.(io.Writer); upgraded {
		response.Body = &reportedSocket{body, socket}
		return response, nil
	}
	delete(response.Header, "Connection")
	delete(response.Header, "Keep-Alive")
	if _, typed := response.Header["Content-Type"]; !typed {
		response.Header["Content-Type"] = nil // or net/http guesses one
	}
	response.Body = body
	return response, nil
}

func (s *Server) send(r *http.Request, p *pass) (*http.Response, error) {
	upstream, err := s.upstreamFor(r.Context(), p)
	if err != nil {
		return nil, err
	}
	if upstream != nil && r.URL.Scheme == "http" {
		r.Header.Add("Via", s.via)
	}
	transport := s.pools.get(p.rules, upstream, s.via)
	if tokens := p.gate.tokensFor(p.dst); len(tokens) > 0 {
		return sendWithTokens(transport, r, tokens)
	}
	return transport.RoundTrip(r)
}

// againstRequestRules also gives r the path that was judged.
func againstRequestRules(dst policy.Destination, r *http.Request) objection {
	return func(rules *policy.Network) *Refusal {
		if _, limited := rules.Limited(dst); !limited {
			return nil
		}
		path, ok := policy.NormalizePath(r.URL.Path)
		if !ok {
			return refusal("it has request rules, and servers read this path in more than one way", "")
		}
		if path != r.URL.Path {
			r.URL.Path, r.URL.RawPath = path, ""
		}
		methods := []string{r.Method}
		for _, name := range []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"} {
			methods = append(methods, r.Header[name]...)
		}
		if r.Header.Get("Connection") != "" { // it is left only on a WebSocket handshake
			methods = append(methods, policy.MethodUpgrade)
		}
		for _, method := range methods {
			if d := rules.DecideRequest(dst, method, path); d.Verdict != policy.Allow {
				return &Refusal{Decision: d}
			}
		}
		return nil
	}
}

type sentBody struct {
	io.ReadCloser
	pass *pass
}

func (b *sentBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.pass.sent.Add(int64(n))
	return n, err
}

// reportedBody ends its request when it is closed.
type reportedBody struct {
	io.ReadCloser
	pass *pass
}

func (b *reportedBody) read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.pass.received.Add(int64(n))
	return n, err
}

func (b *reportedBody) Read(p []byte) (int, error) {
	n, err := b.read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		// goproxy would end the reply cleanly, and a cut download would pass for a whole one.
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func (b *reportedBody) Close() error {
	_ = b.pass.end(nil)
	return b.ReadCloser.Close()
}

// reportedSocket is a WebSocket. goproxy reads it on a goroutine where a panic would be fatal.
type reportedSocket struct {
	*reportedBody
	far io.Writer
}

func (s *reportedSocket) Read(p []byte) (int, error) { return s.read(p) }

func (s *reportedSocket) Write(p []byte) (int, error) {
	s.pass.sent.Add(int64(len(p)))
	return s.far.Write(p)
}
