package bwrap

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"paddock/engine/sandbox/internal/plan"
	"paddock/engine/sandbox/internal/toolenv"
)

// mountHostCaches covers each of caches with an overlay, and returns the caches that are now writable.
// It is called after the policy's mounts have been added.
func (b *builder) mountHostCaches(caches []toolenv.HostCache) []toolenv.HostCache {
	// The first attempt mounts overlays, the second only bind mounts, and the third nothing.
	if len(caches) == 0 || b.config.FailedAttempts > 1 {
		return nil
	}
	slot, err := b.acquireLayerSlot()
	if err != nil {
		return nil
	}
	var mounted []toolenv.HostCache
	for _, cache := range caches {
		args := b.buildCacheArgs(cache, filepath.Join(slot, plan.Digest(cache.RealPath)))
		if args == nil {
			continue
		}
		b.addArgs(args...)
		b.config.Spec.Writable = append(b.config.Spec.Writable, cache.RealPath)
		b.plan.SystemDirs = append(b.plan.SystemDirs, cache.RealPath) // the broker leaves these writes to the kernel
		b.config.HasOptionalMounts = true
		mounted = append(mounted, cache)
	}
	return mounted
}

// buildCacheArgs returns the arguments that mount cache with its writes kept in layerDir, or nil if it gets no mount.
func (b *builder) buildCacheArgs(cache toolenv.HostCache, layerDir string) []string {
	if b.config.FailedAttempts > 0 {
		private := filepath.Join(layerDir, "private")
		if !cache.NeedsHostPath() || os.MkdirAll(private, 0o700) != nil {
			return nil
		}
		return []string{"--bind", private, cache.RealPath}
	}
	mount := overlay{lower: cache.RealPath, upper: filepath.Join(layerDir, "upper"), work: filepath.Join(layerDir, "work")}
	if errors.Join(os.MkdirAll(mount.upper, 0o700), os.MkdirAll(mount.work, 0o700)) != nil {
		return nil
	}
	return b.overlays.buildArgs(mount)
}

// acquireLayerSlot returns a directory for upper layers that is locked until the sandbox ends, because
// overlayfs does not support two mounts of one upper directory. No sandbox can reach the directory itself.
func (b *builder) acquireLayerSlot() (string, error) {
	// As a sibling of the project's cache, it is removed after the same idle period.
	root := b.plan.CacheDir + "-layers"
	_ = os.Chtimes(root, time.Time{}, time.Now())
	for index := 0; ; index++ {
		slot := filepath.Join(root, strconv.Itoa(index))
		if err := os.MkdirAll(slot, 0o700); err != nil {
			return "", err
		}
		lock, err := os.Open(slot)
		if err != nil {
			return "", err
		}
		err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			b.config.AddCleanup(func() { _ = lock.Close() })
			return slot, nil
		}
		_ = lock.Close()
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return "", err
		}
	}
}
