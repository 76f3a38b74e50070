package main

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"
)

// probe asks the server with the same flags whether it is ready. The image has no curl to do so.
func probe(f *flags) error {
	address, err := net.ResolveTCPAddr("tcp", f.Listen)
	if err != nil {
		return err
	}
	if address.IP == nil || address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	scheme := "http://"
	if f.TLSCert != "" {
		scheme = "https://"
	}
	// The certificate names the public host, and the probe sends and learns no secret.
	client := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	reply, err := client.Get(scheme + address.String() + "/readyz")
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answers %s", reply.Status)
	}
	return nil
}
