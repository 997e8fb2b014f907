//! A check on SQLite, against a bare insert at the same durability.

use std::sync::Arc;

use agent_authz::audit::{Durability, FileStore, SqliteStore};

use crate::{
    Result,
    guards::Ours,
    report::{Bar, Report},
    timing::{interleave, timed},
    workload::Workload,
};

/// About as large as a check's entry.
const ROW: [u8; 256] = [1; 256];

pub fn measure(report: &mut Report) -> Result<()> {
    let workload = Workload::new("/data", 100);
    for (durability, synchronous, rounds) in
        [(Durability::PowerLoss, "FULL", 60), (Durability::ProcessCrash, "NORMAL", 600)]
    {
        // Beside the build, since a temporary folder may be in memory.
        let folder = tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?;
        let bare = rusqlite::Connection::open(folder.path().join("bare.db"))?;
        bare.execute_batch(&format!(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = {synchronous}; CREATE TABLE entries (body)"
        ))?;
        let mut insert = bare.prepare("INSERT INTO entries VALUES (?1)")?;
        let sqlite = Arc::new(SqliteStore::open(folder.path().join("journal.db"), durability)?);
        let sqlite = Ours(Ours::builder(&workload, "read")?.store(sqlite).build()?);
        let file = Arc::new(FileStore::open(folder.path().join("files"), durability)?);
        let file = Ours(Ours::builder(&workload, "read")?.store(file).build()?);

        let mut bare = |_| {
            let (inserted, took) = timed(|| insert.execute([ROW]));
            Ok(inserted.map(|_| took)?)
        };
        let [sqlite, file, bare] = interleave(
            rounds,
            32,
            [&mut |n| sqlite.check(workload.call(n)), &mut |n| file.check(workload.call(n)), &mut bare],
        )?;
        report.times(
            &format!("{durability:?}"),
            &[("SQLite", &sqlite), ("file", &file), ("bare insert", &bare)],
        );
        report.hold(
            &format!("check on SQLite / bare insert, {durability:?}"),
            sqlite.over(&bare),
            Bar::AtMost(1.5),
        );
        report.figure("check on the file store / bare insert", file.over(&bare));
    }
    Ok(())
}
