use super::Case;
use crate::finding::{Finding, Severity};
use crate::gpu::require::{self, Host, Verdict};
use crate::host::mount::{self, CAPABILITIES};

pub fn check(case: &Case) -> Vec<Finding> {
    let (analysis, target) = (case.analysis, case.analysis.target);
    let (environ, runtime) = (&analysis.given.environ, analysis.runtime);
    let mut findings = Vec::new();
    if let Some(word) = mount::capabilities(environ).err().filter(|_| runtime.reads_capabilities) {
        let message = format!(
            "{} refuses to start the container: {CAPABILITIES} has the unknown word {word}",
            runtime.title
        );
        let fix = "use only compute, utility, video, graphics, display, ngx, compat32 or all";
        findings.push(
            Finding::new(
                if target.is_stated() { Severity::Error } else { Severity::Warning },
                CAPABILITIES,
                message,
            )
            .fix(fix),
        );
    }
    let gpus: Vec<_> =
        if target.gpus.is_empty() { vec![None] } else { target.gpus.iter().map(Some).collect() };
    for (name, expression) in require::requirements(environ)
        .iter()
        .filter(|_| runtime.enforces_requirements && target.is_stated())
    {
        let verdicts = gpus.iter().map(|&gpu| {
            (
                gpu,
                Host { tables: analysis.facts.tables, driver: target.driver.as_ref(), gpu }
                    .judge(expression),
            )
        });
        let Some((gpu, verdict)) = verdicts
            .into_iter()
            .find(|(_, verdict)| matches!(verdict, Verdict::Fails | Verdict::Malformed(_)))
        else {
            continue;
        };
        let host: Vec<_> = target
            .driver
            .iter()
            .map(|driver| format!("driver {driver}"))
            .chain(gpu.map(ToString::to_string))
            .collect();
        let mut alternatives = expression.split_whitespace();
        let first = alternatives.next().unwrap_or_default();
        let why = match verdict {
            Verdict::Malformed(term) => format!("{name} has the malformed term {term}"),
            _ if alternatives.next().is_some() => {
                format!("{name} asks for {first}, and no alternative fits {}", host.join(" with "))
            }
            _ => {
                format!("{name} asks for {first}, which does not hold for {}", host.join(" with "))
            }
        };
        let fix = "use a host that meets it or a base image for an older CUDA; if nothing else is \
                   reported, set NVIDIA_DISABLE_REQUIRE=1";
        findings.push(
            Finding::new(
                Severity::Error,
                name,
                format!("{} refuses to start the container: {why}", runtime.title),
            )
            .fix(fix),
        );
    }
    findings
}
