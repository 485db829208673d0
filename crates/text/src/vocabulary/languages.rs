//! The function words of other languages than English. Many are English words of substance, such as `war`, `pour` and
//! `son`, so they count only in a text of their own language.

use foldhash::HashMap;

use super::Counts;
use super::stop_words::ENGLISH;

/// A text needs this many different function words of a language to be in it.
const MIN_WORDS: usize = 3;

/// English, German, French, Spanish, Italian, Portuguese, Dutch and Russian.
const LANGUAGES: [&str; 8] = [
    ENGLISH,
    "aber alle allen alles als also am an auch auf aus bei bin bis bist da damit dann das dass daß dein deine dem den \
    denn der des dich die dies diese diesem diesen dieser dieses dir doch dort du durch ein eine einem einen einer eines \
    er es etwas euch für gegen habe haben hast hat hatte hatten hier ich ihm ihn ihnen ihr ihre ihrem ihren ihrer im \
    immer in ist ja jetzt kann kein keine können konnte man mehr mein meine meinen meiner mich mir mit muss muß nach \
    nicht nichts noch nun nur ob oder ohne schon sehr sei sein seine seinem seinen seiner selbst sich sie sind so soll \
    sondern über um und uns unter vom von vor war wäre waren was weil wenn wer werden wie wieder will wir wird wo wohl \
    wurde würde zu zum zur",
    "ai ainsi alors après au aussi autre aux avaient avait avant avec avez avoir bien car ce cela celle celui ces cet \
    cette chez comme dans de depuis des donc dont du elle elles en encore entre est et étaient était été être eux fait \
    faire fut il ils je la le les leur leurs lui ma mais me même mes moi mon ne ni nos notre nous on ont ou où par pas \
    peu peut plus pour puis qu quand que qui rien sa sans se ses si son sont sous suis sur te toi tous tout toute \
    toutes très tu un une vers votre vous",
    "al algo ante aquel aquí así aunque bien cada como con cual cuando de del desde donde dos el él ella ellas ellos en \
    entre era es esa ese eso esta está estaba están estas este esto estos fue ha había han hasta hay he la las le les \
    lo los más mas me mi mí mis muy nada ni no nos nosotros otra otro otros para pero por porque pues que qué quien se \
    ser si sí sido sin sobre son su sus también tan te tiene toda todas todo todos tu tú un una uno unos usted ya yo",
    "ad agli ai al alla alle anche ancora aveva che chi ci come con così cui da dal dalla degli dei del dell della \
    delle di dopo dove ed egli ella era erano essere fa fra fu gli ha hanno ho il in io la le lei lo loro lui ma mai me \
    mi mia mio molto ne nei nel nell nella noi non ogni per perché più poi quale quando quel quella quello questa \
    questo se senza si sia sono stato su sua sue sul sulla suo suoi ti tra tu tutti tutto un una uno vi voi",
    "ainda ao aos aquele as às assim até com como da das de dele depois do dos ela elas ele eles em entre era essa esse \
    esta está estava este eu foi foram há isso isto já lhe mais mas me mesmo meu minha muito na não nas nem no nos nós \
    num numa onde os ou para pela pelo por porque quando que quem são se sem ser seu seus só sobre sua suas também te \
    tem ter tinha todos tudo um uma você",
    "aan al alles als ben bij daar dan dat de deze die dit doch door dus een en er geen haar had hadden hebben heeft \
    hem het hier hij hoe hun iets ik in is je kan kon kunnen maar me meer men met mij mijn moet na naar niet niets nog \
    nu of om omdat onder ons ook op over te tegen toch toen tot uit van veel voor want waren was wat we wel werd wij \
    wil worden wordt zal ze zelf zich zij zijn zo zou",
    "а без бы был была были было быть в вам вас ведь во вот все всё всех вы где да даже для до его ее её ей ему если \
    есть еще ещё же за здесь и из или им их к как когда который которые кто ли меня мне может мой мы на над нас не него \
    нее нет ни них но ну о об он она они оно от очень по под после потом при с свой своей себе себя со так также там \
    тебя тем теперь то того тоже только том тут ты у уже чем что чтобы эти это этого этой этом этот я",
];

/// Tells the language of each text from its words.
pub struct FunctionWords {
    /// For each column, a bit for each language that has it.
    languages: Vec<u8>,
}

impl FunctionWords {
    /// For counts with these words as columns.
    pub fn among(words: &[String]) -> Self {
        let mut known = HashMap::<String, u8>::default();
        for (bit, list) in LANGUAGES.iter().enumerate() {
            for word in Counts::of(&[list]).words.into_iter().chain(list.split(' ').map(String::from)) {
                *known.entry(word).or_default() |= 1 << bit;
            }
        }
        Self {
            languages: words
                .iter()
                .map(|word| known.get(&word.to_lowercase()).copied().unwrap_or(0))
                .collect(),
        }
    }

    /// For a text that has these columns and is not in English, the test of whether one is its function word.
    pub fn of_text(&self, columns: &[u32]) -> Option<impl Fn(u32) -> bool> {
        let mut hits = [0; LANGUAGES.len()];
        for bits in columns.iter().map(|&column| self.languages[column as usize]).filter(|&bits| bits != 0) {
            hits.iter_mut().enumerate().for_each(|(bit, hits)| *hits += usize::from(bits >> bit & 1));
        }
        let language = (1..hits.len()).max_by_key(|&language| hits[language])?;
        let is_clear = hits[language] >= MIN_WORDS && hits[language] > hits[0];
        is_clear.then_some(move |column: u32| self.languages[column as usize] >> language & 1 == 1)
    }
}

#[test]
fn a_word_is_a_function_word_only_in_its_own_language() {
    let counts = Counts::of(&["Ich war über die Brücke", "They die in the war, as men do"]);
    let judge = FunctionWords::among(&counts.words);
    let (german, english) = counts.columns.split_at(counts.starts[1]);
    let is_function_word = judge.of_text(german).unwrap();
    assert_eq!(german.iter().filter(|&&column| !is_function_word(column)).count(), 1);
    assert!(judge.of_text(english).is_none());
}
