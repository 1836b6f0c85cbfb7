//! Finding what a user asks for by name.

use graph_core::Names;
use graph_io::wording::{listed, quoted};

use crate::JobError;

/// The id of `name`, or an error that offers the nearest spellings. `what` is such as `node`.
pub fn find(names: &Names, what: &str, name: &str) -> Result<u32, JobError> {
    names.id(name).ok_or_else(|| {
        let wanted = name.trim().to_lowercase();
        let likeness = |known: &str| {
            let known = known.to_lowercase();
            let is_part = wanted.chars().count() > 1 && known.contains(&wanted);
            strsim::normalized_damerau_levenshtein(&wanted, &known).max(if is_part {
                0.6
            } else {
                0.0
            })
        };
        let comparable = names.iter().filter(|known| known.len().max(wanted.len()) <= 200);
        let mut near: Vec<_> =
            comparable.map(|it| (likeness(it), it)).filter(|it| it.0 >= 0.5).collect();
        near.sort_by(|a, b| b.0.total_cmp(&a.0));
        let advice = match near.is_empty() {
            true => format!("some that there are: {}", listed(names.iter().take(3).map(quoted))),
            false => {
                format!("did you mean {}?", listed(near.iter().take(3).map(|it| quoted(it.1))))
            }
        };
        JobError::Mismatch(format!("no {what} is called {}; {advice}", quoted(name)))
    })
}
