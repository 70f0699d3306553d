package proxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"paddock/app/e2e/testbed"
	"paddock/engine/policy"
)

var protocols = []string{"http", "connect", "socks"}

func TestTheThreeProtocolsAreJudgedAlike(t *testing.T) {
	site := testbed.NewSite(t, "0")
	local := serveTCP(t, "127.0.0.1", func(c net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(c))
		_, _ = io.WriteString(c, "HTTP/1.0 200 OK\r\n\r\nhello")
	})
	v6 := portOf(testbed.Serve(t, "[::1]:0", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }), nil).Listener)
	port := ":" + site.Port
	for _, c := range []struct {
		rules, to string
		reached   bool
	}{
		{"", "allowed.test" + port, false},
		{"allowed.test", "allowed.test" + port, true},
		{"allowed.test", "ALLOWED.test." + port, true},
		{"allowed.test", "one.test" + port, false},
		{"allowed.test", "198.51.100.1" + port, false},
		{"allowed.test:1", "allowed.test" + port, false},
		{"*.wild.test", "a.wild.test" + port, true},
		{"*.wild.test", "one.test\x00.wild.test" + port, false},
		{"*; !denied.test", "denied.test" + port, false},
		{"*; !198.51.100.1", "allowed.test" + port, false},
		{"198.51.100.1", "0xc6.51.25601" + port, true},
		{"*", "2130706433" + local, false},
		{"*; loopback.test", "loopback.test" + local, false},
		{"loopback.test; 127.0.0.1" + local, "loopback.test" + local, true},
		{"127.0.0.1" + local, "localhost" + local, true},
		{"*", "[::1]" + v6, false},
		{"[::1]" + v6, "[::1]" + v6, true},
	} {
		b := newBed(t, c.rules)
		for _, protocol := range protocols {
			before := site.Connections.Load()
			got := b.get(protocol, c.to)
			if strings.HasPrefix(got, "200 hello") != c.reached || !c.reached && site.Connections.Load() != before {
				t.Errorf("%s to %q under %q: %s", protocol, c.to, c.rules, got)
			}
		}
	}
}

func TestNothingIsResolvedOrSentWhileAPromptIsOpen(t *testing.T) {
	testbed.RequireIsolation(t)
	resolver, err := net.ListenPacket("udp", "127.0.0.1:53")
	testbed.Must(t, err)
	defer resolver.Close()
	var queries atomic.Int64
	go func() {
		query := make([]byte, 512)
		for n, from, err := resolver.ReadFrom(query); err == nil; n, from, err = resolver.ReadFrom(query) {
			queries.Add(1)
			query[2], query[3] = 0x81, 0x83 // no such name
			_, _ = resolver.WriteTo(query[:n], from)
		}
	}()
	site, other := testbed.NewSite(t, "0"), testbed.NewSite(t, "0")
	asked, answer, results := make(chan bool), make(chan bool), make(chan string)
	b := newBed(t, "allowed.test", func(b *bed) {
		b.gate.Ask = func(context.Context, policy.Destination) policy.Decision {
			asked <- true
			<-answer
			return policy.Decision{Verdict: policy.Allow}
		}
	})
	for _, protocol := range protocols {
		for _, host := range []string{"one.test", "unlisted.test", "two.test"} {
			go func() { results <- host + " " + b.get(protocol, host+":"+site.Port) }()
			<-asked
		}
	}
	testbed.Contains(t, b.get("connect", "allowed.test:"+other.Port), "200 hello")
	if site.Connections.Load() != 0 || queries.Load() != 0 {
		t.Fatalf("%d connections and %d queries before any answer", site.Connections.Load(), queries.Load())
	}
	b.set("!two.test") // a deny that arrives meanwhile beats the answer
	close(answer)
	for range 9 {
		if got := <-results; strings.HasPrefix(got, "one.test") != strings.Contains(got, "200 hello") {
			t.Error(got)
		}
	}
	if queries.Load() == 0 {
		t.Error("the resolver heard nothing even after the answer")
	}
}

func TestEachRequestOnAKeptConnectionFollowsTheRulesOfItsMoment(t *testing.T) {
	site, b := testbed.NewSite(t, "0"), newBed(t, "allowed.test")
	conn := b.dial()
	get := func(host string) string {
		return exchange(conn, "GET "+site.URL(host)+" HTTP/1.1\r\nHost: denied.test\r\n\r\n")
	}
	testbed.Contains(t, get("allowed.test")+get("allowed.test"), "200 hello from allowed.test200 hello from allowed.test")
	if site.Connections.Load() != 1 {
		t.Error("the far connection was not kept")
	}
	testbed.Contains(t, get("one.test"), "403 paddock: blocked one.test", "paddock allow one.test:"+site.Port)
	b.set("one.test")
	testbed.Contains(t, get("one.test"), "200 hello from one.test")
	testbed.Contains(t, get("allowed.test"), "403")
}

func TestUnreadableRulesAndUnknownClientsAreRefused(t *testing.T) {
	site := testbed.NewSite(t, "0")
	broken := newBed(t, "*", func(b *bed) {
		b.gate.Rules = func() (*policy.Network, error) { return nil, errors.New("bad settings") }
	})
	stranger := newBed(t, "*", func(b *bed) {
		b.server.Admit = func(net.Conn) (*Gate, error) { return nil, errors.New("another user") }
	})
	for b, why := range map[*bed]string{broken: "bad settings", stranger: "another user"} {
		testbed.Contains(t, b.get("http", "one.test:"+site.Port), "403", why)
		testbed.Contains(t, b.get("connect", "one.test:"+site.Port), "403", why)
		if _, err := b.open("socks", "one.test:"+site.Port); err == nil || site.Connections.Load() > 0 {
			t.Error("SOCKS got through despite", why)
		}
	}
}

func TestRequestsAndRepliesPassUnchangedAndAreCounted(t *testing.T) {
	port := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %v %s", r.RequestURI, r.Header, body)
	})
	b := newBed(t, "one.test")
	got := exchange(b.dial(), "PUT http://one.test"+port+"/a%2fb//../c?q=%41 HTTP/1.1\r\nHost: x\r\nProxy-Authorization: secret\r\n"+
		"X-Mine: 1\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n")
	const want = "/a%2fb//../c?q=%41 map[X-Mine:[1]] hello"
	if e := b.event(ended); got != "200 "+want || e.Sent != 5 || e.Received != int64(len(want)) || e.Decision.Rule.Text != "one.test" {
		t.Errorf("got %q and %+v", got, e)
	}
}

func TestAStreamArrivesAsItIsSentAndACutOneIsNotPassedForWhole(t *testing.T) {
	heard := make(chan bool)
	port := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "first\n")
		w.(http.Flusher).Flush()
		<-heard
		panic(http.ErrAbortHandler)
	})
	response, err := newBed(t, "one.test").client(nil).Get("http://one.test" + port)
	testbed.Must(t, err)
	line, _ := bufio.NewReader(response.Body).ReadString('\n')
	close(heard)
	testbed.Contains(t, line+reply(response, nil), "first\nerror: unexpected EOF")
}

const upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"

func TestAWebSocketCarriesBothWaysAndEndsWithTheServer(t *testing.T) {
	port := serveTCP(t, "198.51.100.1", func(c net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(c))
		_, _ = io.WriteString(c, "HTTP/1.1 101 Switching Protocols\r\n"+upgrade)
		_, _ = io.CopyN(struct{ io.Writer }{c}, c, 9)
	})
	b := newBed(t, "one.test")
	conn := b.dial()
	fmt.Fprint(conn, "GET http://one.test"+port+"/ HTTP/1.1\r\nHost: x\r\n"+upgrade+"early")
	in := bufio.NewReader(conn)
	_, err := http.ReadResponse(in, nil)
	testbed.Must(t, err)
	fmt.Fprint(conn, "late")
	rest, err := io.ReadAll(in)
	_ = conn.Close()
	if e := b.event(ended); err != nil || string(rest) != "earlylate" || e.Sent != 9 || e.Received != 9 {
		t.Errorf("got %q, %v and %+v", rest, err, e)
	}
}

func TestOnlyAWebSocketUpgradeIsForwarded(t *testing.T) {
	port := serveTCP(t, "198.51.100.1", func(c net.Conn) {
		if request, err := http.ReadRequest(bufio.NewReader(c)); err == nil {
			fmt.Fprintf(c, "HTTP/1.1 200 OK\r\nSeen: %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", request.Header.Get("Upgrade"))
		}
	})
	b := newBed(t, "one.test")
	for protocol, expected := range map[string]string{"WebSocket": "WebSocket", "h2c": "", "h2c, websocket": ""} {
		conn := b.dial()
		fmt.Fprint(conn, "GET http://one.test"+port+"/ HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: "+protocol+"\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testbed.Must(t, err)
		if seen := response.Header.Get("Seen"); seen != expected || response.StatusCode != http.StatusOK {
			t.Errorf("%s: status %d, and the server saw %q", protocol, response.StatusCode, seen)
		}
	}
}

func TestBadClientsAreRefusedAndDisturbNobody(t *testing.T) {
	site, b := testbed.NewSite(t, "0"), newBed(t, "one.test")
	for range 200 {
		fmt.Fprint(b.dial(), "GET http://one.te")
	}
	for request, want := range map[string]string{
		"nonsense\r\n\r\n": "400",
		"\x16\x03\x01":     "400 paddock: this port takes plain HTTP and SOCKS5",
		"GET / HTTP/1.1\r\nHost: one.test\r\n\r\n":                                     "400 paddock: this port is a proxy",
		"CONNECT a..b:1 HTTP/1.1\r\n\r\n":                                              "is not a host name",
		"CONNECT one.test:1 HTTP/1.1\r\n\r\n":                                          "502 paddock: cannot reach one.test:1",
		"GET http://one.test/ HTTP/1.1\r\nX: " + strings.Repeat("x", 2*MaxHeaderBytes): "431",
	} {
		testbed.Contains(t, exchange(b.dial(), request), want)
	}
	for request, want := range map[string]string{
		"\x05\x01\x02": "\x05\xff",
		"\x05\x01\x00\x05\x03\x00\x01\xc6\x33\x64\x01\x00\x50": "\x05\x00\x05\x07", // UDP
		"\x05\x01\x00\x05\x01\x00\x09":                         "\x05\x00\x05\x08",
	} {
		conn := b.dial()
		fmt.Fprint(conn, request)
		if got, _ := io.ReadAll(conn); !bytes.HasPrefix(got, []byte(want)) {
			t.Errorf("%q: got %q", request, got)
		}
	}
	testbed.Contains(t, b.get("http", "one.test:"+site.Port), "200 hello")
}

func TestSilentClientsAreDroppedAndOneTooManyIsTurnedAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Server{Admit: func(net.Conn) (*Gate, error) { return &Gate{}, nil }}
		s.prepare()
		defer s.Close()
		connect := func(opening string) (said string) {
			near, far := net.Pipe()
			go func() {
				if c := s.track(far); c != nil {
					s.greet(c)
				}
			}()
			go fmt.Fprint(near, opening)
			all, _ := io.ReadAll(near)
			return string(all)
		}
		for i := range MaxConnections {
			go connect([]string{"", "GET http://one.te", "\x05\x02"}[i%3])
		}
		synctest.Wait()
		testbed.Contains(t, connect(""), "503", "too many open connections")
		time.Sleep(GreetingTime + time.Second)
		testbed.Contains(t, connect(""), "408", "within 30s")
		testbed.Contains(t, connect("GET http://one.test/ HTTP/1.1\r\n"), "408", "within 30s")
		testbed.Contains(t, connect("nonsense\r\n\r\n"), "400")
		if synctest.Wait(); len(s.clients) > 1 {
			t.Errorf("%d clients are still held", len(s.clients))
		}
	})
}

func FuzzReadSOCKS(f *testing.F) {
	f.Add([]byte("\x01\x00\x05\x01\x00\x03\x06a.test\x00\x50"))
	f.Add([]byte("\x01\x00\x05\x01\x00\x04" + strings.Repeat("\x00", 10) + "\xff\xff\x7f\x00\x00\x01\x00\x50"))
	f.Add([]byte("\x01\x00\x05\x01\x00\x03\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		parse := func(data []byte) (policy.Destination, int, error) {
			in := bytes.NewReader(data)
			dst, err := readSOCKS(struct {
				io.Reader
				io.Writer
			}{in, io.Discard})
			return dst, len(data) - in.Len(), err
		}
		dst, used, err := parse(data)
		if err != nil {
			return
		}
		if again, _ := policy.ParseDestination(dst.String(), 1); again != dst {
			t.Fatalf("%v is not normalised", dst)
		}
		if _, _, err := parse(data[:used-1]); err == nil {
			t.Fatal("a cut request passed")
		}
	})
}
