//! Results kept from one run to the next, each under the settings that it came from.

use std::{fs, path::PathBuf};

use anyhow::Result;
use graph_io::OutputFile;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// A folder of results.
pub struct Kept(pub PathBuf);

#[derive(Deserialize, Serialize)]
struct Entry<T> {
    key: String,
    result: T,
}

impl Kept {
    /// The result kept as `name`, unless there is none or it came from another `key`.
    pub fn get<T: DeserializeOwned>(&self, name: &str, key: &impl Serialize) -> Option<T> {
        let entry: Entry<T> = serde_json::from_slice(&fs::read(self.path(name)).ok()?).ok()?;
        (entry.key == serde_json::to_string(key).ok()?).then_some(entry.result)
    }

    /// Keeps `result`, whole or not at all.
    pub fn put(&self, name: &str, key: &impl Serialize, result: &impl Serialize) -> Result<()> {
        let entry = Entry { key: serde_json::to_string(key)?, result };
        fs::create_dir_all(&self.0)?;
        let file = OutputFile::create(self.path(name), None::<PathBuf>)?;
        Ok(file.write_with(|file| Ok(serde_json::to_writer(file, &entry)?))?)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(format!("{}.json", name.replace('/', ".")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_comes_back_only_under_its_own_key() {
        let folder = tempfile::tempdir().unwrap();
        let kept = Kept(folder.path().join("results"));
        kept.put("table/row", &("lr", 0.01), &[0.5, 0.75]).unwrap();
        assert_eq!(kept.get("table/row", &("lr", 0.01)), Some([0.5, 0.75]));
        assert_eq!(kept.get::<[f64; 2]>("table/row", &("lr", 0.02)), None);
        assert_eq!(kept.get::<[f64; 2]>("table/other", &("lr", 0.01)), None);
    }
}
