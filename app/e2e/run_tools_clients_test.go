package e2e

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
)

func (u fencedUser) allowHosts(hosts ...string) {
	list, _ := json.Marshal(hosts)
	u.Write(userSettings, `{"sandbox":{"network":{"allowedDomains":`+string(list)+`}}}`)
}

// secureSite is a testbed.Site that speaks TLS. Its certificate is site.pem in the project.
func (u fencedUser) secureSite() (port string) {
	u.OK("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=sites",
		"-addext", "subjectAltName=DNS:allowed.test,DNS:one.test", "-keyout", u.Path("~/site.key"), "-out", "site.pem")
	certificate, err := tls.LoadX509KeyPair(u.Path("site.pem"), u.Path("~/site.key"))
	testbed.Must(u.T, err)
	listener, err := tls.Listen("tcp", "198.51.100.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}})
	testbed.Must(u.T, err)
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "hello from "+r.TLS.ServerName)
	})}
	go func() { _ = server.Serve(listener) }()
	u.T.Cleanup(func() { _ = server.Close() })
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"} {
		u.Env = append(u.Env, name+"="+u.Path("site.pem"))
	}
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port
}

// goClient turns this program into one, since building net/http with an empty cache takes half a minute.
const goClient = "E2E_GO_CLIENT"

func init() {
	if os.Getenv(goClient) == "" {
		return
	}
	for _, url := range os.Args[1:] {
		reply, err := http.Get(url)
		if err != nil {
			log.Fatal(err)
		}
		_, _ = io.Copy(os.Stdout, io.MultiReader(reply.Body, strings.NewReader("\n")))
	}
	os.Exit(0)
}

// Each client prints the page at each URL among its arguments.
var clients = []struct{ name, file, source, setUp, command string }{
	{name: "curl", command: `curl -sS -w '\n'`},
	{name: "node fetch", file: "get.mjs", command: "node get.mjs", source: `
for (const url of process.argv.slice(2)) console.log(await (await fetch(url)).text());`},
	{name: "node http", file: "get.mjs", command: "node get.mjs", source: `
import { text } from 'node:stream/consumers';
for (const [i, url] of process.argv.slice(2).entries()) {
  const { get, Agent } = await import(url.split(':')[0]);
  const options = i < 2 ? {} : { agent: new Agent({ keepAlive: true }) };
  console.log(await text(await new Promise((resolve) => get(url, options, resolve))));
}`},
	{name: "python", file: "get.py", command: "python3 get.py", source: `
import sys, urllib.request, requests
for url in sys.argv[1:]:
    page = urllib.request.urlopen(url).read().decode()
    assert page == requests.get(url).text
    print(page, flush=True)`},
	{name: "java", file: "Get.java", command: "java -XX:TieredStopAtLevel=1 -Djavax.net.ssl.trustStore=trust -Djavax.net.ssl.trustStorePassword=unused Get.java",
		setUp: "keytool -importcert -noprompt -file site.pem -keystore trust -storepass unused", source: `
import java.net.URI;
import java.net.http.*;
class Get {
  public static void main(String[] urls) throws Exception {
    for (var url : urls) {
      var page = new String(URI.create(url).toURL().openStream().readAllBytes());
      var again = HttpClient.newHttpClient().send(HttpRequest.newBuilder(URI.create(url)).build(), HttpResponse.BodyHandlers.ofString());
      if (page.equals(again.body())) System.out.println(page);
    }
  }
}`},
	{name: "go", command: goClient + "=1 " + os.Args[0]},
}

func TestEachClientReachesAnAllowedHostAndPromptsForAnother(t *testing.T) {
	t.Parallel()
	for _, client := range clients {
		t.Run(client.name, func(t *testing.T) {
			u := newFencedUser(t)
			site, port := testbed.NewSite(t, "0"), u.secureSite()
			if client.file != "" {
				u.Write(client.file, client.source)
			}
			u.outside(client.setUp)
			u.allowHosts("allowed.test")
			u.serve()
			urls := []string{site.URL("allowed.test"), "https://allowed.test:" + port, "https://one.test:" + port, site.URL("two.test")}
			run := u.Start("paddock", "run", "--", "sh", "-c", client.command+" "+strings.Join(urls, " "))
			for _, host := range []string{"one.test", "two.test"} {
				testbed.Eventually(t, "a prompt for "+host, func() bool {
					if !run.Running() {
						t.Fatalf("no prompt for %s: %v", host, run.Wait())
					}
					return strings.Contains(u.OK("paddock", "pending"), host)
				})
				if strings.Contains(run.Output(), "hello from "+host) {
					t.Errorf("%s was reached before the answer", host)
				}
				u.OK("paddock", "allow", host, "--once")
			}
			want := "hello from allowed.test\nhello from allowed.test\nhello from one.test\nhello from two.test\n"
			if r := run.Wait(); r.Status != 0 || r.Stdout != want {
				t.Error(r)
			}
		})
	}
}

func TestNodeKeepsItsOwnServersAndChecksCertificates(t *testing.T) {
	u := newFencedUser(t)
	port := u.secureSite()
	u.allowHosts("two.test")
	u.Write("try.mjs", `
import http from 'node:http';
import https from 'node:https';
import { once } from 'node:events';
const server = http.createServer((_, reply) => reply.end()).listen(0, '127.0.0.1');
await once(server, 'listening');
for (const url of ['http://127.0.0.1:' + server.address().port, ...process.argv.slice(2)]) {
  const request = (url.startsWith('https') ? https : http).get(url);
  console.log(await once(request, 'response').then(([reply]) => reply.statusCode, (e) => e.code),
    await fetch(url).then((reply) => reply.status, (e) => e.cause.code));
}
process.exit();`)
	results := strings.Fields(u.works("node try.mjs https://two.test:" + port + " https://denied.test:" + port))
	// Each version of Node has its own word for a refused tunnel.
	if len(results) != 6 || strings.Join(results[:4], " ") != "200 200 ERR_TLS_CERT_ALTNAME_INVALID ERR_TLS_CERT_ALTNAME_INVALID" {
		t.Errorf("want the own server to answer, and the other two to fail: %q", results)
	}
	testbed.Contains(t, u.OK("paddock", "log", "--blocked"), "denied.test")
}

// The server's first handshake message races with Node's check for unread data, so one request proves little.
func TestNodeOpensManyTLSConnectionsWithItsOwnAgent(t *testing.T) {
	u := newFencedUser(t)
	port := u.secureSite()
	u.allowHosts("allowed.test")
	u.Write("get.mjs", `
import { get, Agent } from 'node:https';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
class SlowAgent extends Agent {
  createSocket(request, options, done) {
    super.createSocket(request, options, (error, socket) => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
      done(error, socket);
    });
  }
}
for (let index = 0; index < 20; index++) {
  const [reply] = await once(get(process.argv[2], { agent: new (index % 2 ? Agent : SlowAgent)() }), 'response');
  console.log(await text(reply));
}`)
	if count := strings.Count(u.works("node get.mjs https://allowed.test:"+port), "hello from allowed.test"); count != 20 {
		t.Errorf("expected 20 replies, got %d", count)
	}
}
