//! Sizes past which a file is refused, set well above real use.

/// Bytes in one line or record of text.
pub const LINE_BYTES: usize = 16 << 20;

/// Columns in a table.
pub const COLUMNS: usize = 200_000;

/// Bytes that any compressed file may unpack to. Past this, [`EXPANSION`] applies.
pub const UNPACKED_BYTES: u64 = 8 << 20;

/// How many times larger than a compressed file its content may be.
pub const EXPANSION: u64 = 600;

/// Rows or columns that a matrix may declare beyond those that its entries could fill.
pub const EMPTY_ROWS: usize = 4_000_000;

/// Elements inside one another in XML, and dimensions of an array.
pub const NESTING: usize = 64;

/// Brackets open at once in a statement of Turtle.
pub const OPEN_BRACKETS: usize = 100_000;

/// Whether `packed` bytes may unpack to `unpacked`.
pub(crate) fn may_unpack(packed: u64, unpacked: u64) -> bool {
    unpacked <= UNPACKED_BYTES.max(packed.saturating_mul(EXPANSION))
}

/// What to say of a file that [`may_unpack`] refuses.
pub(crate) fn unpacks_too_far() -> String {
    format!("it unpacks to over {EXPANSION} times its size; if that is right, store it unpacked")
}
