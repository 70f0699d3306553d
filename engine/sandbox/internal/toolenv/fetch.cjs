// Sends Node's fetch, http and https through the sandbox's proxy. Before Node 24
// they ignore the proxy variables, and since then a program's own Agent still does.
'use strict';
const http = require('node:http');
const net = require('node:net');
const proxy = process.env.HTTPS_PROXY;

const isLocal = (host) => /^(localhost|127\.[\d.]+|0\.0\.0\.0|::1?)$/i.test(host);

function tunnel(host, port, done) {
  const { hostname, port: proxyPort } = new URL(proxy);
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  http.request({ host: hostname, port: proxyPort, method: 'CONNECT', path, agent: false })
    .on('connect', (reply, socket) => {
      if (reply.statusCode === 200) return done(null, socket);
      socket.destroy();
      done(new Error(`paddock: ${reply.statusCode === 403 ? 'blocked' : 'cannot reach'} ${path}`));
    })
    .on('error', done)
    .end();
}

// Makes a tunnel behave as a new socket, which connects after its request has received it. Otherwise TLS
// starts at once, and Node 26 destroys the socket if the server's handshake is already waiting to be read.
function deferConnect(socket) {
  socket.connecting = true;
  setImmediate(() => {
    socket.connecting = false;
    if (!socket.destroyed) socket.emit('connect');
  });
}

// https.Agent inherits createSocket, so TLS is not loaded for programs that never use it.
function redirectAgents(prototype) {
  const { createSocket, createConnection } = prototype;
  const plain = prototype.createConnection = function (...args) {
    return args[0]?.socket ?? createConnection.apply(this, args);
  };
  // An agent that connects in its own way may be using the proxy already.
  const isDirect = (agent) => !agent.options?.proxyEnv &&
    (agent.createConnection === plain || agent.createConnection === require('node:https').Agent.prototype.createConnection);
  prototype.createSocket = function (request, options, done) {
    if (options.socketPath || isLocal(options.host) || !isDirect(this)) return createSocket.call(this, request, options, done);
    tunnel(options.host, options.port, (error, socket) => {
      if (error) return done(error);
      deferConnect(socket);
      try {
        createSocket.call(this, request, { ...options, socket }, done);
      } catch (badOption) {
        socket.destroy();
        done(badOption);
      }
    });
  };
}

function connectForFetch({ hostname, port, protocol, servername }, done) {
  const host = hostname.replace(/^\[|\]$/g, '');
  const secure = protocol === 'https:';
  const settle = (error, socket) => { const first = done; done = () => {}; first(error, socket); };
  const use = (error, socket) => {
    if (error || !secure) return settle(error, socket);
    const name = servername || (net.isIP(host) ? undefined : host);
    const tls = require('node:tls').connect({ socket, host, servername: name, ALPNProtocols: ['http/1.1'] }, () => settle(null, tls));
    tls.on('error', settle);
  };
  port = port || (secure ? 443 : 80);
  if (!isLocal(host)) return tunnel(host, port, use);
  const socket = net.connect({ host, port }, () => use(null, socket)).on('error', settle);
}

function redirectFetch(direct) {
  const slot = Symbol.for('undici.globalDispatcher.1');
  let ready = false;
  globalThis.fetch = function fetch(...args) {
    if (!ready) {
      ready = true;
      new Headers(); // loads Node's own client, whose class is not exported
      const agent = globalThis[slot];
      if (agent?.constructor.name === 'Agent') globalThis[slot] = new agent.constructor({ connect: connectForFetch });
    }
    return direct.apply(this, args);
  };
}

if (proxy) {
  redirectAgents(http.Agent.prototype);
  if (globalThis.fetch && parseInt(process.versions.node, 10) < 24) redirectFetch(globalThis.fetch);
}
