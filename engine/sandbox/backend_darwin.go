package sandbox

import "paddock/engine/sandbox/internal/seatbelt"

var backend Backend = seatbelt.Backend{}
