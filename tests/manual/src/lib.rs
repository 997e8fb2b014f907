//! The pages of the manual that have Rust samples. A published crate cannot include them: they are not in its archive.

#[cfg(doctest)]
mod pages {
    #[doc = include_str!("../../../docs/delivery.md")]
    struct Delivery;

    #[doc = include_str!("../../../docs/frameworks.md")]
    struct Frameworks;

    #[doc = include_str!("../../../docs/lifecycle.md")]
    struct Lifecycle;

    #[cfg(feature = "candle")]
    #[doc = include_str!("../../../docs/models.md")]
    struct Models;

    #[doc = include_str!("../../../docs/quick-start.md")]
    struct QuickStart;

    #[doc = include_str!("../../../docs/rig.md")]
    struct Rig;

    #[doc = include_str!("../../../docs/sandbox.md")]
    struct Sandbox;

    #[doc = include_str!("../../../docs/sessions.md")]
    struct Sessions;

    #[doc = include_str!("../../../docs/tool-scanning.md")]
    struct ToolScanning;
}
