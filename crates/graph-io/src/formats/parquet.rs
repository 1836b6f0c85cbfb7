//! The rows of a Parquet file.

use parquet::{
    file::reader::{FileReader, SerializedFileReader},
    record::{Field, reader::RowIter},
};

use crate::{
    Place,
    error::Result,
    limits,
    source::Source,
    table::{Row, Rows},
};

pub(crate) struct Records {
    place: Place,
    header: Row,
    records: RowIter<'static>,
    count: u64,
    packed: u64,
    unpacked: u64,
}

impl Records {
    pub fn new(mut source: Source) -> Result<Self> {
        let (content, place) = (bytes::Bytes::from(source.read_all()?), source.place);
        let packed = content.len() as u64;
        let file = parse(&place, || SerializedFileReader::new(content))?;

        let chunks = file.metadata().row_groups().iter().flat_map(|group| group.columns());
        // A run of equal values takes no room in the file, but four bytes for each once it is read.
        let sizes = chunks.map(|it| it.uncompressed_size().max(it.num_values().saturating_mul(4)));
        let fields = file.metadata().file_metadata().schema().get_fields();
        if !limits::may_unpack(packed, sizes.fold(0, i64::saturating_add).unsigned_abs()) {
            return Err(place.too_large(limits::unpacks_too_far()));
        }
        let header = Row::new(0, fields.iter().map(|field| field.name()));
        let records = RowIter::from_file_into(Box::new(file));
        Ok(Self { place, header, records, count: 0, packed, unpacked: 0 })
    }
}

impl Rows for Records {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some(record) = parse(&self.place, || self.records.next().transpose())? else {
            return Ok(false);
        };
        self.count += 1;
        *row = Row::new(self.count, record.into_columns().into_iter().map(|(_, it)| text_of(it)));
        // One entry of a dictionary can fill any number of cells.
        self.unpacked += row.cells().map(|cell| cell.len() as u64).sum::<u64>();
        match limits::may_unpack(self.packed, self.unpacked) {
            true => Ok(true),
            false => Err(self.place.too_large(limits::unpacks_too_far())),
        }
    }

    fn describe(&self) -> String {
        "Parquet".to_owned()
    }

    fn header(&self) -> Option<Row> {
        Some(self.header.clone())
    }
}

/// Runs a step of the library, whose reader of records panics on schemas that it lacks.
fn parse<T>(place: &Place, step: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(step)) {
        Ok(outcome) => outcome.map_err(|error| place.damaged("Parquet", error)),
        Err(_) => Err(place.damaged("Parquet", "its parts do not fit together")),
    }
}

fn text_of(field: Field) -> String {
    match field {
        Field::Null => String::new(),
        Field::Str(text) => text,
        Field::Bytes(bytes) => String::from_utf8_lossy(bytes.data()).into_owned(),
        Field::Float(value) => value.to_string(),
        Field::Double(value) => value.to_string(),
        other => other.to_string(),
    }
}
