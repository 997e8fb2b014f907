//! Hooks and extractors that are async.

use std::{fmt::Debug, sync::Arc};

use fava_ir::{ExtractError, Extractor, ValidIr};

use super::pool::wait_for;
use crate::{BoxError, Hook, Proposal, Returned};

/// A [`Hook`] that awaits. Wrap it in [`Awaited`].
pub trait AsyncHook: Debug + Send + Sync + 'static {
    /// An error denies the call.
    fn before(&self, call: &mut Proposal) -> impl Future<Output = Result<(), BoxError>> + Send {
        let _ = call;
        async { Ok(()) }
    }

    /// An error keeps the result from the model.
    fn after(&self, result: &mut Returned) -> impl Future<Output = Result<(), BoxError>> + Send {
        let _ = result;
        async { Ok(()) }
    }

    /// As [`Hook::reads_results`].
    fn reads_results(&self) -> bool {
        true
    }
}

/// An [`Extractor`] that awaits. Wrap it in [`Awaited`].
pub trait AsyncExtractor: Debug + Send + Sync + 'static {
    /// The IR of one turn.
    fn extract(&self, prompt: &str) -> impl Future<Output = Result<ValidIr, ExtractError>> + Send;
}

/// Makes a [`Hook`] of an [`AsyncHook`], or an [`Extractor`] of an [`AsyncExtractor`], for the builder.
///
/// Its futures are polled by the task that awaits the [`AsyncAuthorizer`](crate::AsyncAuthorizer), so they can use that
/// task's runtime. If the task is cancelled meanwhile, they fail. Each holds one of the pool's 500 threads until it
/// ends, so it should not itself wait for an `AsyncAuthorizer`.
#[derive(Debug)]
pub struct Awaited<T>(Arc<T>);

impl<T> Awaited<T> {
    /// Wraps an async hook or extractor.
    pub fn new(inner: T) -> Awaited<T> {
        Awaited(Arc::new(inner))
    }
}

impl<T: AsyncHook> Hook for Awaited<T> {
    fn before(&self, call: &mut Proposal) -> Result<(), BoxError> {
        let (hook, mut copy) = (self.0.clone(), call.clone());
        *call = wait_for(async move { hook.before(&mut copy).await.map(|()| copy) })?;
        Ok(())
    }

    fn after(&self, result: &mut Returned) -> Result<(), BoxError> {
        let (hook, mut copy) = (self.0.clone(), result.clone());
        *result = wait_for(async move { hook.after(&mut copy).await.map(|()| copy) })?;
        Ok(())
    }

    fn reads_results(&self) -> bool {
        self.0.reads_results()
    }
}

impl<T: AsyncExtractor> Extractor for Awaited<T> {
    fn extract(&self, prompt: &str) -> Result<ValidIr, ExtractError> {
        let (extractor, prompt) = (self.0.clone(), prompt.to_owned());
        wait_for(async move { Ok(extractor.extract(&prompt).await) }).map_err(ExtractError::Failed)?
    }
}
