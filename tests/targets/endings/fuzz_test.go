// Ways for a fuzz test to fail. The input chooses one.
package endings

import (
	"os"
	"syscall"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Fuzz(func(t *testing.T, data []byte) {
		t.Log("begins")
		switch string(data) {
		case "fatal":
			t.Fatal("the round trip differs")
		case "error":
			t.Errorf("the sum is\nwrong")
		case "muted":
			null, _ := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
			syscall.Dup2(int(null.Fd()), 2)
			panic("unheard")
		case "exits":
			os.Exit(2)
		case "skips":
			t.Skip()
		}
	})
}
