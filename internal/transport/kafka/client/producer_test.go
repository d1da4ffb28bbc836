package client

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAReplacedClientLastsUntilItsLastUserIsDone(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	l, err := NewSharedProducer(kgo.SeedBrokers(cluster.ListenAddrs()...))
	if err != nil {
		t.Fatal(err)
	}
	old, _ := l.Borrow()
	l.Replace()
	next, _ := l.Borrow()
	if next == old || old.Context().Err() != nil {
		t.Error("the old client is lent again, or closed while in use")
	}
	l.Return(old, true)
	if again, _ := l.Borrow(); old.Context().Err() == nil || again != next {
		t.Error("the old client is still open, or has taken its successor with it")
	}
	l.Close()
	if _, err := l.Borrow(); next.Context().Err() == nil || !errors.Is(err, kgo.ErrClientClosed) {
		t.Errorf("after Close, a client is open, or Borrow gives %v", err)
	}
}
