package form

import (
	"bytes"
	"mime"
	"unsafe"

	"github.com/eigenserve/eigenserve/internal/fault"
)

const maxPartHeader = 8 << 10

var lineEnd = []byte("\r\n")

// addParts splits a multipart body (RFC 2046, section 5.1.1). mime/multipart
// would copy every part through a 4 KiB buffer, which for a large array takes
// longer than most operations do.
func (f *Form) addParts(body []byte, boundary string) error {
	delimiter := []byte("\r\n--" + boundary)
	rest, found := bytes.CutPrefix(body, delimiter[2:])
	if !found || !endsDelimiter(rest) {
		_, rest, found = cutAtDelimiter(body, delimiter)
	}
	for found && !bytes.HasPrefix(rest, []byte("--")) {
		var part []byte
		if part, rest, found = cutAtDelimiter(rest, delimiter); !found {
			break
		}
		field, err := readPart(part)
		if err == nil {
			err = f.add(field)
		}
		if err != nil {
			return err
		}
	}
	if !found {
		return fault.New(fault.Malformed, "", "the multipart body does not end with the boundary %s; it is cut short, or the Content-Type is another body's", fault.Quote(boundary))
	}
	return nil
}

func cutAtDelimiter(data, delimiter []byte) (before, after []byte, found bool) {
	for from := 0; ; {
		i := bytes.Index(data[from:], delimiter)
		if i < 0 {
			return nil, nil, false
		}
		from += i + len(delimiter)
		if endsDelimiter(data[from:]) {
			return data[:from-len(delimiter)], data[from:], true
		}
	}
}

// endsDelimiter tells a boundary from data that merely starts like one.
func endsDelimiter(rest []byte) bool {
	return bytes.HasPrefix(rest, []byte("--")) || bytes.HasPrefix(bytes.TrimLeft(rest, " \t"), lineEnd)
}

// readPart reads from the end of the boundary to the end of the part's data.
func readPart(part []byte) (Field, error) {
	header, _, found := bytes.Cut(part[:min(len(part), maxPartHeader)], []byte("\r\n\r\n"))
	if !found {
		return Field{}, fault.New(fault.Malformed, "", "a part's headers do not end with an empty line within %d bytes", maxPartHeader)
	}
	field := Field{InPart: true}
	for line := range bytes.SplitSeq(header, lineEnd) {
		name, value, _ := bytes.Cut(line, []byte(":"))
		switch value := string(bytes.TrimSpace(value)); string(bytes.ToLower(name)) {
		case "content-disposition":
			_, params, _ := mime.ParseMediaType(value)
			field.Name, field.FileName = params["name"], params["filename"]
		case "content-transfer-encoding":
			if value != "binary" && value != "8bit" && value != "7bit" {
				return Field{}, fault.New(fault.Malformed, "", "a part has the transfer encoding %s; send its bytes as they are", fault.Quote(value))
			}
		}
	}
	if field.Name == "" {
		return Field{}, fault.New(fault.Malformed, "", `a part has no name; it needs Content-Disposition: form-data; name="FIELD"`)
	}
	field.Data = align(part, len(header)+4)
	return field, nil
}

// align returns part[start:], moved back over the header to a multiple of
// eight bytes if it is a .npy file, whose values can then be used in place.
func align(part []byte, start int) []byte {
	data := part[start:len(part):len(part)]
	if !bytes.HasPrefix(data, []byte("\x93NUMPY")) {
		return data
	}
	shift := int(uintptr(unsafe.Pointer(&data[0])) % 8)
	moved := part[start-shift : len(part)-shift : len(part)-shift]
	copy(moved, data)
	return moved
}
