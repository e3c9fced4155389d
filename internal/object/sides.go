package object

import "iter"

// Side is the base or the head of a change.
type Side bool

// The sides.
const (
	Base Side = false
	Head Side = true
)

// Sides holds something as the base and the head have it.
type Sides[T any] struct{ Base, Head T }

// Of returns where one side's is kept.
func (s *Sides[T]) Of(side Side) *T {
	if side == Head {
		return &s.Head
	}
	return &s.Base
}

// All yields the base's, and then the head's.
func (s Sides[T]) All() iter.Seq2[Side, T] {
	return func(yield func(Side, T) bool) { _ = yield(Base, s.Base) && yield(Head, s.Head) }
}

// Either reports whether a test holds on one of the sides.
func (s Sides[T]) Either(test func(T) bool) bool { return test(s.Base) || test(s.Head) }

// Current returns head's, or the base's if head has none.
func Current[T any](s Sides[*T]) *T {
	if s.Head != nil {
		return s.Head
	}
	return s.Base
}
