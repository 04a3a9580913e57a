// Package sql answers a SELECT on an index. It pushes down what the index can
// decide, and does the rest here, on the stored documents.
package sql

// The limits on a statement.
const (
	MaxLength = 1 << 20 // bytes
	MaxDepth  = 100     // parentheses and NOTs inside each other
)

const noLimit = -1

// Statement is a parsed SELECT.
type Statement struct {
	// From is an index, alias, data stream or pattern, or several with commas.
	From string

	text    string
	alias   string // of the table
	items   []item
	count   bool // the one item is a COUNT
	where   *expression
	orderBy []orderTerm
	limit   int64
	offset  int64

	sortHere bool // the server has failed to sort
}

// item is an entry of the SELECT list.
type item struct {
	operand // a column, or everything
	as      string
}

type orderTerm struct {
	operand    // a column, or the number of an item
	descending bool
	nullsFirst bool
}

type operandKind int

const (
	columnOperand operandKind = iota
	everything
	stringLiteral
	numberLiteral
	booleanLiteral
	dateLiteral
	nullLiteral
)

type operand struct {
	kind   operandKind
	text   string
	quoted bool // a name whose letter case counts
	at     int
}

type operator int

const (
	opAnd operator = iota
	opOr
	opNot
	opIsTrue // its one part is true, which unlike the part itself is never unknown
	opIn     // also =
	opLess
	opAtMost
	opGreater
	opAtLeast
	opBetween
	opLike
	opNotNull
	opMatch
)

// expression is a part of a WHERE clause. A negative form, such as <> or
// IS NULL, is opNot around the positive one.
type expression struct {
	op         operator
	parts      []*expression // of AND, OR, NOT and IS TRUE
	subject    operand
	arguments  []operand
	start, end int
}
