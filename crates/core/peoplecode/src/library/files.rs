use crate::builtin::Builtin;
use crate::{Result, Session};

pub const FUNCTIONS: &[Builtin] = &[];

pub fn sync_files(_session: &mut Session) -> Result<()> {
    Ok(())
}
