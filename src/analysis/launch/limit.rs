//! The limits on following a container's start, and the stack that they are sized for.

use facts::base::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    ScriptBytes,
    ValueBytes,
    Steps,
    Commands,
    SyntaxDepth,
    CallDepth,
    Nesting,
}

impl Limit {
    pub fn value(self) -> usize {
        match self {
            Self::ScriptBytes => limits::SCRIPT_BYTES as usize,
            Self::ValueBytes => limits::SHELL_VALUE_BYTES,
            Self::Steps => limits::SHELL_STEPS,
            Self::Commands => limits::SHELL_COMMANDS,
            Self::SyntaxDepth => limits::SHELL_SYNTAX_DEPTH,
            Self::CallDepth => limits::SHELL_CALL_DEPTH,
            Self::Nesting => limits::SHELL_NESTING,
        }
    }

    pub fn what(self) -> &'static str {
        match self {
            Self::ScriptBytes => "bytes of commands in one script",
            Self::ValueBytes => "bytes in one shell value",
            Self::Steps => "steps in the scripts of one entry",
            Self::Commands => "commands under one entry",
            Self::SyntaxDepth => "levels of nesting in one script",
            Self::CallDepth => "levels of calls in one shell",
            Self::Nesting => "commands within commands",
        }
    }
}

/// Runs `work` on a stack that holds the deepest nesting that the limits allow, whichever thread
/// asks. Only the part that is used takes memory.
pub fn with_deep_stack<T: Send>(work: impl Fn() -> T + Sync) -> T {
    const STACK_BYTES: usize = 128 << 20;
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        match builder.spawn_scoped(scope, &work) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            // Ordinary scripts fit any stack.
            Err(_) => work(),
        }
    })
}
