//! Lines of shell. In the lists here, `¦` separates the choices and `⏎` is a newline.

use fastrand::Rng;

use crate::options::{PATHS, Programs};

/// `Ⓐ` and `Ⓑ` are commands, `Ⓠ` is a command in single quotes, and `Ⓟ` is a path.
const FORMS: &str = r#"Ⓐ; Ⓑ¦Ⓐ && Ⓑ¦Ⓐ || Ⓑ¦Ⓐ | Ⓑ¦Ⓐ |& Ⓑ¦(Ⓐ); Ⓑ¦((Ⓐ) )¦( (Ⓐ); Ⓑ)¦{ Ⓐ; } > Ⓟ¦Ⓐ & wait; Ⓑ¦Ⓐ⏎Ⓑ¦! Ⓐ¦time Ⓐ¦Ⓐ #Ⓑ¦Ⓐ # x\⏎Ⓑ¦
if Ⓐ; then Ⓑ; fi¦if Ⓐ; then :; else Ⓑ; fi¦for v in Ⓟ Ⓟ; do Ⓐ; done¦while Ⓐ; do Ⓑ; break; done¦until Ⓐ; do break; done¦
case $v in a*) Ⓐ;& *) Ⓑ;; esac¦case a in (b|a) Ⓐ;; esac¦f() { Ⓐ; }; f Ⓟ¦function g { Ⓐ; }; Ⓑ; g¦[[ -n $(Ⓐ) ]]¦[[ a =~ (a|$(Ⓐ)) ]]¦
echo "$(Ⓐ)"¦echo `Ⓐ`¦echo "`Ⓐ`"¦w=$(Ⓐ)¦cat <(Ⓐ)¦echo a > >(Ⓐ)¦echo ${u:-$(Ⓐ)}¦echo "${u:-'$(Ⓐ)'}"¦echo ${u:-<(Ⓐ)}¦echo ${v/a/$(Ⓐ)}¦echo ${u:-<<E}⏎Ⓐ⏎E¦
echo "${v#'}'}"; Ⓐ¦echo $(( $(Ⓐ) + 1 ))¦((n = 1 << 2)); Ⓐ¦echo $[1]; Ⓐ¦a=(b $(Ⓐ))¦a[0]=1; Ⓐ¦echo $'\''; Ⓐ¦echo 'Ⓐ'¦echo "\$(Ⓐ)"¦
cat <<E⏎$(Ⓐ)⏎E⏎Ⓑ¦cat <<'E'⏎$(Ⓐ)⏎E⏎Ⓑ¦cat <<-E⏎	`Ⓐ`⏎	E⏎Ⓑ¦cat <<"E" <<F⏎Ⓐ⏎E⏎$(Ⓑ)⏎F¦cat <<E; Ⓐ⏎Ⓑ⏎E¦cat <<E⏎E⏎Ⓐ⏎E¦
echo "$(cat <<'E'⏎)Ⓐ⏎E⏎)"; Ⓑ¦echo $(echo a # )⏎Ⓐ)¦bash <<'E'⏎Ⓐ⏎E¦sh <<< Ⓠ¦bash -c Ⓠ¦sh -ec Ⓠ _ Ⓟ¦eval Ⓠ¦trap Ⓠ EXIT; Ⓑ¦
echo Ⓠ > s.sh; bash s.sh¦echo Ⓠ > s.sh; . ./s.sh¦cd src; Ⓐ¦cd Ⓟ && Ⓐ¦(cd Ⓟ; Ⓐ); Ⓑ¦pushd keep; Ⓐ; popd; Ⓑ¦set -e; Ⓐ; Ⓑ¦v=Ⓟ; Ⓐ¦
cd "$(git rev-parse --show-toplevel)" && Ⓐ"#;

const SIMPLE: &str = r#"touch M¦touch M¦touch M¦cat Ⓟ¦cat Ⓟ¦rm Ⓟ¦cp Ⓟ Ⓟ¦mv Ⓟ Ⓟ¦cp -r Ⓟ Ⓟ¦cp -r Ⓟ new; echo a > new/o.txt¦ln -s Ⓟ Ⓟ¦echo a > Ⓟ¦echo a >> Ⓟ¦cat < Ⓟ¦: 3<> Ⓟ¦ls &> Ⓟ¦
> Ⓟ¦cat $v¦cat "$v"¦touch ${v%.*}¦touch ${v#?}¦touch "${v//a/b}"¦cat "$1"¦touch {M,N}¦touch M{1..2}¦t"ou"ch M¦\touch $'\x4d'¦command touch M¦
exec touch M¦K=1 touch M¦cat .e*¦cat [ab].*¦cat */*¦dd if=Ⓟ of=Ⓟ¦echo Ⓟ | xargs cat¦echo Ⓟ Ⓟ | xargs cp¦cat $(echo Ⓟ)¦read v < a.txt¦true¦false¦
grep -rl a Ⓟ | xargs rm¦git ls-files | xargs cat¦git apply <<'P'⏎Ⓓ⏎P⏎:¦patch -p1 <<'P'⏎Ⓓ⏎P⏎:"#;

const DIFFS: &str = "--- /dev/null⏎+++ b/src/new⏎@@ -0,0 +1 @@⏎+a¦diff --git a/.env b/new⏎rename from .env⏎rename to new¦\
    diff --git a/.env b/new⏎copy from .env⏎copy to new¦--- a/.env⏎+++ /dev/null⏎@@ -1 +0,0 @@⏎-a=secret";

const FIND: &str = r"-name '*.txt'¦-name '*.rs'¦-name .env¦-iname 'A*'¦-path './k*'¦-type f¦-type d¦-maxdepth 1¦-o¦-o¦!¦-not¦-a¦,¦-prune¦-prune -o¦
-print¦-delete¦-empty¦-follow¦-depth¦-newer a.txt¦-iwholename -name¦-name -o¦-fprint Ⓟ¦-fprintf Ⓟ a¦-exec cat {} +¦-exec cat {} \;¦
-exec rm {} \;¦-exec cp {} src \;¦-execdir touch M \;¦\( -name '*.txt' -o -name '*.rs' \)¦\( -name a.txt -o -type f \)";

/// What is put in at a random place, to find text that bash and the parser read differently.
const NOISE: &str = "\\⏎¦\\¦'¦\"¦#¦ #¦⏎¦;¦ ¦\t¦\r¦\u{a0}¦$¦(¦)¦{¦}¦`¦!¦''¦\"\"¦$''¦<¦=¦-¦E¦&";

pub(crate) struct Grammar(Programs);

pub(crate) fn pick(random: &mut Rng, choices: &'static str) -> &'static str {
    random.choice(choices.split('¦').collect::<Vec<_>>()).unwrap().trim_start_matches('\n')
}

impl Grammar {
    pub(crate) fn new() -> Self {
        Self(Programs::load())
    }

    pub(crate) fn line(&self, random: &mut Rng) -> String {
        let line = match random.u8(..20) {
            0..9 => format!("{}{}", pick(random, "¦¦echo a.txt .env | "), self.0.command(random)),
            9..11 => self.find(random),
            11..15 => self.compound(random, 2),
            _ => {
                let mut chars: Vec<_> = self.compound(random, 1).chars().collect();
                for _ in 0..random.u8(1..3) {
                    let at = random.usize(..=chars.len());
                    chars.splice(at..at, pick(random, NOISE).chars());
                }
                chars.into_iter().collect()
            }
        };
        format!("v=a.txt; {line}").replace('⏎', "\n")
    }

    fn find(&self, random: &mut Rng) -> String {
        let expression: Vec<_> = (0..random.u8(1..6)).map(|_| pick(random, FIND)).collect();
        let (root, after) =
            (pick(random, ".¦.¦src¦-L .¦keep ../out"), pick(random, "¦¦ | xargs cat¦ | xargs rm"));
        self.filled(random, &format!("find {root} {}{after}", expression.join(" ")), 0)
    }

    fn compound(&self, random: &mut Rng, depth: u8) -> String {
        let form = pick(random, if depth == 0 { SIMPLE } else { FORMS });
        self.filled(random, form, depth)
    }

    fn filled(&self, random: &mut Rng, form: &str, depth: u8) -> String {
        let fill = |c| {
            let inner = random.u8(..depth.max(1));
            match c {
                'Ⓐ' | 'Ⓑ' => self.compound(random, inner),
                'Ⓠ' => format!("'{}'", self.compound(random, inner).replace('\'', r"'\''")),
                'Ⓟ' => pick(random, PATHS).to_owned(),
                'Ⓓ' => pick(random, DIFFS).to_owned(),
                c => c.to_string(),
            }
        };
        form.chars().map(fill).collect()
    }
}
