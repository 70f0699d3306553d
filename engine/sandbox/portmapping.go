package sandbox

import (
	"fmt"
	"strconv"
	"strings"
)

// PortMapping makes Port inside a sandbox appear as HostPort on the host's loopback.
type PortMapping struct {
	HostPort uint16 `json:"hostPort"`
	Port     uint16 `json:"port"`
}

// ParsePortMapping parses "PORT" or "HOST_PORT:PORT".
func ParsePortMapping(text string) (PortMapping, error) {
	hostText, portText, hasHostPort := strings.Cut(text, ":")
	if !hasHostPort {
		portText = hostText
	}
	hostPort, hostErr := strconv.ParseUint(hostText, 10, 16)
	port, err := strconv.ParseUint(portText, 10, 16)
	if hostErr != nil || err != nil || hostPort == 0 || port == 0 {
		return PortMapping{}, fmt.Errorf("%.40q is not a port: use PORT or HOST_PORT:PORT, each from 1 to 65535", text)
	}
	return PortMapping{HostPort: uint16(hostPort), Port: uint16(port)}, nil
}

func (c *Command) listPortMappings() []PortMapping {
	var mappings []PortMapping
	for _, port := range c.Publish {
		mappings = append(mappings, PortMapping{HostPort: port, Port: port})
	}
	return append(mappings, c.PortMappings...)
}
