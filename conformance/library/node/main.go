// Stands in for Lotus: it calls ../ffi through cgo, and prints the proof. CGO_LDFLAGS must name libffi.a.
//
// The libraries below are the ones that any Rust static library needs. Unlike Lotus, it lets no symbol stay unresolved.
package main

// #cgo LDFLAGS: -lgcc_s -lutil -lrt -lpthread -lm -ldl
// #include <stdint.h>
// #include <stdlib.h>
// void prove_square(const char* key, uint8_t* out);
import "C"

import (
	"fmt"
	"os"
	"unsafe"
)

func main() {
	key := C.CString(os.Args[1])
	defer C.free(unsafe.Pointer(key))
	var proof [192]byte
	C.prove_square(key, (*C.uint8_t)(&proof[0]))
	fmt.Printf("%x\n", proof)
}
