package sandbox

import "paddock/engine/sandbox/internal/toolenv"

// ListCacheVariables returns NAME=value entries that point each tool at a writable cache in cacheDir.
// They need no mounts, so the caches start empty.
func ListCacheVariables(cacheDir string) []string { return toolenv.ListCacheVariables(cacheDir) }
