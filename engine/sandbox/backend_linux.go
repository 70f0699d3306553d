package sandbox

import "paddock/engine/sandbox/internal/bwrap"

var backend Backend = bwrap.Backend{}
