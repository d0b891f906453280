//! Tells which kernels a card and driver can run, best first. Nothing here touches the hardware.

use crate::driver::{Card, Version};
use crate::problem::Problem;

/// A set of kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tier {
    /// These compute in f16 with Hopper's own instructions.
    Sm90,
    /// These compute in f16 on the tensor cores of Ampere and later.
    Sm80,
    /// These compute in f16 on the tensor cores of Turing and later.
    Sm75,
    /// cuDNN computes the dense convolutions, in f16 or f32.
    Cudnn,
    /// These compute in f32 on Kepler and later.
    Sm30,
}

/// The arithmetic that the user asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Use f16 on tensor cores, and f32 elsewhere.
    Auto,
    /// Use only f32.
    F32,
    /// Use f16 wherever it runs, and f32 elsewhere.
    F16,
}

/// A tier, and whether it may be tried.
#[derive(Clone, Debug)]
pub struct Choice {
    /// The kernels.
    pub tier: Tier,
    /// Whether they would run in f16.
    pub half: bool,
    /// Why they cannot run.
    pub refusal: Option<Problem>,
    /// The card's compute capability.
    pub(crate) compute: Version,
}

const OLDEST_CARD: Version = Version(3, 0);
const MAXWELL: Version = Version(5, 0);
const VOLTA: Version = Version(7, 0);
const TURING: Version = Version(7, 5);

/// This is the first compute capability that has arithmetic in f16.
const FIRST_WITH_F16: Version = Version(5, 3);

/// A CUDA version, and the first release of the driver that has it.
#[derive(Clone, Copy)]
struct Release {
    cuda: Version,
    number: u32,
}

/// This is the last release for Kepler in laptops.
const CUDA_10: Release = Release {
    cuda: Version(10, 1),
    number: 418,
};
const CUDA_11: Release = Release {
    cuda: Version(11, 2),
    number: 460,
};
const CUDA_12: Release = Release {
    cuda: Version(12, 0),
    number: 525,
};

/// Turing cards with these words in their names have the tensor instructions but not the cores, and
/// run them slowly.
const WITHOUT_TENSOR_CORES: [&str; 10] = [
    "GTX 16", "MX450", "MX550", " T400", " T500", " T550", " T600", " T1000", " T1200", " T2000",
];

impl Tier {
    /// The name that users give.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sm90 => "sm90",
            Self::Sm80 => "sm80",
            Self::Sm75 => "sm75",
            Self::Cudnn => "cudnn",
            Self::Sm30 => "sm30",
        }
    }

    /// The tier's kernels.
    pub(crate) fn ptx(self) -> &'static str {
        match self {
            Self::Sm90 => include_str!("../../ptx/sm90.ptx"),
            Self::Sm80 => include_str!("../../ptx/sm80.ptx"),
            Self::Sm75 => include_str!("../../ptx/sm75.ptx"),
            Self::Cudnn | Self::Sm30 => include_str!("../../ptx/sm30.ptx"),
        }
    }

    fn has_only_f16(self) -> bool {
        matches!(self, Self::Sm90 | Self::Sm80 | Self::Sm75)
    }

    /// The oldest card and the oldest driver that can run the tier.
    fn needs(self) -> (Version, Release) {
        match self {
            Self::Sm90 => (Version(9, 0), CUDA_12),
            Self::Sm80 => (Version(8, 0), CUDA_11),
            Self::Sm75 => (TURING, CUDA_11),
            Self::Cudnn => (MAXWELL, CUDA_11),
            Self::Sm30 => (OLDEST_CARD, CUDA_10),
        }
    }
}

/// Which driver to install. NVIDIA has ended its support of Kepler, and sooner in laptops.
fn driver_advice(card: &Card, Release { cuda, number }: Release) -> String {
    if card.compute >= MAXWELL {
        return format!("update the NVIDIA driver to release {number} (CUDA {cuda}) or later");
    }
    // Cards for laptops have names such as GT 750M, GTX 680MX and K1100M.
    let is_mobile = |word: &str| {
        word.trim_end_matches('X')
            .strip_suffix('M')
            .is_some_and(|rest| rest.ends_with(char::is_numeric))
    };
    if card.name.split(' ').any(is_mobile) {
        "update the NVIDIA driver to release 418 (CUDA 10.1), the last for Kepler in laptops".into()
    } else {
        "update the NVIDIA driver to release 470 (CUDA 11.4), the last for Kepler".into()
    }
}

/// Every tier, fastest first.
pub fn choices(card: &Card, driver: Version, precision: Precision) -> Vec<Choice> {
    let half = match precision {
        Precision::Auto => has_tensor_cores(card),
        Precision::F32 => false,
        Precision::F16 => card.compute >= FIRST_WITH_F16,
    };
    // In f32 our own kernels are faster than cuDNN's, and load sooner.
    let last = if half {
        [Tier::Cudnn, Tier::Sm30]
    } else {
        [Tier::Sm30, Tier::Cudnn]
    };
    let mut choices = Vec::new();
    for tier in [Tier::Sm90, Tier::Sm80, Tier::Sm75].into_iter().chain(last) {
        let mut refusal = check_card_and_driver(tier, card, driver).err();
        if refusal.is_none() && tier.has_only_f16() && !half {
            refusal = Some(why_not_f16(card, precision));
        }
        choices.push(Choice {
            tier,
            half: tier.has_only_f16() || (tier == Tier::Cudnn && half),
            refusal,
            compute: card.compute,
        });
    }
    choices
}

fn has_tensor_cores(card: &Card) -> bool {
    let is_named_without = WITHOUT_TENSOR_CORES
        .iter()
        .any(|words| card.name.contains(words));
    card.compute >= VOLTA && !(card.compute == TURING && is_named_without)
}

fn check_card_and_driver(tier: Tier, card: &Card, driver: Version) -> Result<(), Problem> {
    let (compute, release) = tier.needs();
    let name = &card.name;
    let has = card.compute;
    if has < OLDEST_CARD {
        let reason = format!(
            "{name} is too old: it has compute capability {has}, and {OLDEST_CARD} is the least"
        );
        let fix = "use a card from 2012 (Kepler) or later; no driver can help this one";
        return Err(Problem::new(reason).fix(fix));
    }
    if has < compute || (tier == Tier::Sm90 && has != compute) {
        let later = if tier == Tier::Sm90 { "" } else { " or later" };
        let reason = format!("needs compute capability {compute}{later}, and {name} has {has}");
        return Err(Problem::new(reason));
    }
    if driver < release.cuda {
        let reason = format!(
            "the driver supports CUDA {driver}, and {} is needed",
            release.cuda
        );
        return Err(Problem::new(reason).fix(driver_advice(card, release)));
    }
    Ok(())
}

fn why_not_f16(card: &Card, precision: Precision) -> Problem {
    if precision == Precision::F32 {
        return Problem::new("computes in f16, and f32 was asked for");
    }
    Problem::new(format!(
        "{} has no tensor cores, so f16 is used only if it is asked for",
        card.name
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Precision::{Auto, F16, F32};

    fn card(name: &str, compute: (u32, u32)) -> Card {
        Card {
            bus: String::new(),
            ordinal: 0,
            name: name.into(),
            compute: Version(compute.0, compute.1),
            memory: 1 << 30,
        }
    }

    /// A card's name and compute capability, the driver's version, the precision that is asked for,
    /// and the tiers that may then be tried.
    type Expectation = (
        &'static str,
        (u32, u32),
        (u32, u32),
        Precision,
        &'static str,
    );

    const FROM_SM75: &str = "sm75/f16 cudnn/f16 sm30";
    const FROM_SM80: &str = "sm80/f16 sm75/f16 cudnn/f16 sm30";
    const FROM_SM90: &str = "sm90/f16 sm80/f16 sm75/f16 cudnn/f16 sm30";

    const CARDS: &[Expectation] = &[
        ("Quadro FX 4800", (1, 3), (6, 5), Auto, ""),
        ("GeForce 820M", (2, 1), (9, 1), Auto, ""),
        ("NVS 5200M", (2, 1), (12, 0), F32, ""),
        ("GRID K520", (3, 0), (11, 4), Auto, "sm30"),
        ("GeForce GT 750M", (3, 0), (10, 1), Auto, "sm30"),
        ("GeForce GT 750M", (3, 0), (10, 0), Auto, ""),
        ("Tesla T4", (7, 5), (10, 2), Auto, "sm30"),
        ("GeForce GT 710", (3, 5), (11, 3), Auto, "sm30"),
        ("GeForce GT 710", (3, 5), (11, 2), F16, "sm30"),
        ("GeForce GTX 750 Ti", (5, 0), (12, 2), Auto, "sm30 cudnn"),
        ("GeForce GTX 1080", (6, 1), (8, 0), Auto, ""),
        ("GeForce GTX 1080", (6, 1), (13, 0), Auto, "sm30 cudnn"),
        ("Tesla P100", (6, 0), (12, 0), F16, "cudnn/f16 sm30"),
        ("Tesla V100", (7, 0), (12, 0), Auto, "cudnn/f16 sm30"),
        ("Tesla T4", (7, 5), (11, 2), Auto, FROM_SM75),
        ("Tesla T4", (7, 5), (11, 2), F32, "sm30 cudnn"),
        ("GeForce GTX 1660", (7, 5), (12, 4), Auto, "sm30 cudnn"),
        ("GeForce GTX 1660", (7, 5), (12, 4), F16, FROM_SM75),
        ("A100", (8, 0), (11, 2), Auto, FROM_SM80),
        ("GeForce RTX 3060", (8, 6), (12, 8), F16, FROM_SM80),
        ("GeForce RTX 4090", (8, 9), (12, 8), Auto, FROM_SM80),
        ("H100", (9, 0), (11, 8), Auto, FROM_SM80),
        ("H100", (9, 0), (12, 0), Auto, FROM_SM90),
        ("H100", (9, 0), (13, 0), F32, "sm30 cudnn"),
        ("B200", (10, 0), (12, 8), Auto, FROM_SM80),
        ("GeForce RTX 5090", (12, 0), (13, 0), Auto, FROM_SM80),
        ("a card yet to come", (17, 3), (19, 1), Auto, FROM_SM80),
    ];

    #[test]
    fn each_card_gets_its_tiers_in_order() {
        for &(name, compute, (major, minor), precision, expected) in CARDS {
            let mut usable = Vec::new();
            for choice in choices(&card(name, compute), Version(major, minor), precision) {
                let suffix = if choice.half { "/f16" } else { "" };
                if choice.refusal.is_none() {
                    usable.push(format!("{}{suffix}", choice.tier.name()));
                }
            }
            assert_eq!(
                usable.join(" "),
                expected,
                "{name}, CUDA {major}.{minor}, {precision:?}"
            );
        }
    }

    #[test]
    fn each_ptx_loads_on_the_oldest_driver_and_card_claimed() {
        // The newest PTX that a driver takes, from the release notes of the PTX ISA.
        let newest = [
            (Version(10, 1), 6.4),
            (Version(11, 2), 7.2),
            (Version(12, 0), 8.0),
        ];
        let all = choices(&card("H100", (9, 0)), Version(13, 0), Auto);
        for Choice { tier, .. } in all {
            let ptx = tier.ptx();
            let directive = |name: &str| {
                ptx.lines()
                    .find_map(|line| line.strip_prefix(name))
                    .unwrap()
            };
            let (compute, release) = tier.needs();
            let (_, limit) = newest
                .iter()
                .find(|(version, _)| *version == release.cuda)
                .unwrap();
            assert!(
                directive(".version ").parse::<f64>().unwrap() <= *limit,
                "{tier:?}"
            );
            let target: u32 = directive(".target sm_")
                .trim_end_matches('a')
                .parse()
                .unwrap();
            assert!(Version(target / 10, target % 10) <= compute, "{tier:?}");
        }
    }
}
