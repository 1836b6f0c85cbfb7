//! A sheet of an Excel workbook.

use std::io::Cursor;

use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Xlsx};

use crate::{
    Place, Role,
    error::Result,
    limits,
    source::Source,
    table::{Grid, names_key_columns},
    wording::{listed, quoted},
};

struct Workbook {
    place: Place,
    bytes: u64,
    xlsx: Xlsx<Cursor<Vec<u8>>>,
    skip_rows: u64,
}

/// Reads the sheet that the user named, or is named for the file's role, or alone holds a table.
pub(crate) fn read(mut source: Source) -> Result<Grid> {
    let file = source.read_zip()?.into_inner();
    let Source { place, role, options, .. } = source;
    let bytes = file.get_ref().len() as u64;
    let xlsx = Xlsx::new(file).map_err(|error| place.damaged("as a workbook", error))?;
    let sheets = xlsx.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let sheets = sheets.filter(|it| it.visible == SheetVisible::Visible || options.sheet.is_some());
    let names: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    let choices = listed(names.iter().map(|name| quoted(name)));
    let mut workbook =
        Workbook { place: place.clone(), bytes, xlsx, skip_rows: options.skip_rows.unwrap_or(0) };

    let wanted = options.sheet.clone().unwrap_or(role.to_string()).to_lowercase();
    if let Some(name) = names.iter().find(|name| name.trim().to_lowercase() == wanted) {
        return workbook.read_sheet(name);
    }
    if let Some(name) = &options.sheet {
        return Err(place.invalid(format!("has no sheet {}; choose among {choices}", quoted(name))));
    }
    let mut sheets: Vec<Grid> =
        names.iter().map(|name| workbook.read_sheet(name)).collect::<Result<_>>()?;
    let tests: [fn(&Grid, Role) -> bool; 3] = [
        |sheet, _| sheet.height() > 0,
        |sheet, _| sheet.width() > 1,
        |sheet, role| (0..sheet.height().min(20)).any(|at| names_key_columns(&sheet.row(at), role)),
    ];
    for test in tests {
        if sheets.iter().any(|sheet| test(sheet, role)) {
            sheets.retain(|sheet| test(sheet, role));
        }
    }
    match sheets.pop() {
        Some(last) if !sheets.is_empty() && last.height() > 0 => Err(place.ambiguous(format!(
            "cannot tell which of the sheets {choices} holds the {role}; pass --sheet {role}=NAME"
        ))),
        only => Ok(only.unwrap_or_default()),
    }
}

impl Workbook {
    fn read_sheet(&mut self, name: &str) -> Result<Grid> {
        let damaged = |error| self.place.damaged("as a workbook", error);
        let mut cells = self.xlsx.worksheet_cells_reader(name).map_err(damaged)?;
        let mut grid = Grid::new(format!("sheet {}", quoted(name)));
        let (mut last_line, mut text_bytes) = (0, 0);
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let (row, column) = cell.get_position();
            let (line, text) = (u64::from(row) + 1, text_of(cell.get_value()));
            // One shared string can fill any number of cells.
            text_bytes += text.len() as u64;
            if column as usize >= limits::COLUMNS || !limits::may_unpack(self.bytes, text_bytes) {
                return Err(self.place.too_large(limits::unpacks_too_far()));
            }
            if text.is_empty() || line <= self.skip_rows {
                continue;
            }
            if std::mem::replace(&mut last_line, line) != line {
                grid.add_row(line, Vec::new());
            }
            grid.set(grid.height() - 1, column as usize, text);
        }
        Ok(grid)
    }
}

fn text_of(value: &DataRef) -> String {
    match value {
        DataRef::DateTime(time) if time.is_datetime() => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            let text = format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
            text.trim_end_matches(" 00:00:00").to_owned()
        }
        other => Data::from(other.clone()).to_string(),
    }
}
