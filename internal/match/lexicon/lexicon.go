// Package lexicon holds the small word lists that matching starts from before
// it has seen any data: nicknames, placeholders, legal forms, abbreviations.
//
// Every list is read-only. Entries are lower case, Latin and Greek letters
// carry no accents, and punctuation is a single space ("n/a" is "n a"). Other
// scripts are spelt normally, so a caller that folds them further must fold the
// entries too. An entry may be several words, and a word may stand in several
// groups: "al" is short for Albert and for Alan, which are not the same name.
package lexicon

import (
	_ "embed" // The lists are text files.
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

var (
	//go:embed words/nicknames.txt
	nicknames string
	//go:embed words/placeholders.txt
	placeholders string
	//go:embed words/legalforms.txt
	legalForms string
	//go:embed words/abbreviations.txt
	abbreviations string
	//go:embed words/months.txt
	months string
	//go:embed words/regions.txt
	regions string
	//go:embed words/titles.txt
	titles string
	//go:embed words/mailboxes.txt
	mailboxes string
	//go:embed words/female.txt
	female string
	//go:embed words/male.txt
	male string
	//go:embed words/surnames.txt
	surnames string
	//go:embed words/streets.txt
	streets string
	//go:embed words/organisations.txt
	organisations string
)

var (
	// Nicknames has a formal given name, then its short forms and other spellings.
	Nicknames = groups(nicknames)
	// Placeholders are whole values that people type when they have none.
	Placeholders = words(placeholders)
	// Negations start a phrase that says there is no value, as in "no fixed address".
	Negations = words(`no not non none without sin sans pas aucun aucune sem nao senza nessun nessuna ohne kein keine nicht
		geen zonder niet ingen utan uden ei brak bez nie nincs fara без нет не немає χωρις δεν بدون لا ללא tanpa tidak khong`)
	// LegalForms has the spellings of each company form, the usual one first.
	LegalForms = groups(legalForms)
	// Abbreviations has a full word, then its short forms. It covers street
	// words, directions, organisation words, ordinals and number words.
	Abbreviations = groups(abbreviations)
	// Months has the names of each month from January, the English one first.
	Months = [12][]string(groups(months))
	// Regions has a country, state or province, then its codes and other names.
	Regions = groups(regions)
	// Titles stand before or after a name and do not identify anyone.
	Titles = words(titles)
	// MaleTitles are the Titles of men.
	MaleTitles = words("mr mister herr monsieur senor signor dhr господин κυριος นาย")
	// FemaleTitles are the Titles of women.
	FemaleTitles = words("mrs ms miss frau madame mademoiselle mme mlle senora senorita sra srta signora mevr smt госпожа κυρια นาง นางสาว 女士 小姐")
	// BirthLabels stand for a given name until there is one, as in "Twin A".
	BirthLabels = words("twin triplet baby infant newborn neonate boy girl babyboy babygirl zwilling gemelo gemela gemelar jumeau jumelle")
	// BoundPrefixes form one given name with the word after them.
	BoundPrefixes = words("abd abdul abdel abdal abdur abdus abdoul عبد")
	// PartyTypes are values of a column that says whether a row is a person or an organisation.
	PartyTypes = words(`person individual natural_person private company organisation organization org business corporate entity
		legal_entity firm firma privat persona empresa particulier societe entreprise физлицо юрлицо 个人 個人 企业 法人`)
	// MaleWords are values of a sex column.
	MaleWords = words(`m male man boy masculino masculin homme hombre varon homem mannlich mann maschio maschile uomo mezczyzna
		muz erkek laki_laki pria lelaki nam муж мужской мужчина чол чоловік чоловіча ανδρας αρρεν ذكر مرد זכר पुरुष পুরুষ ஆண் ชาย 男 男性 남 남성 남자`)
	// FemaleWords are values of a sex column.
	FemaleWords = words(`f w female woman girl femenino feminino feminin femme mujer mulher weiblich frau femmina femminile donna
		vrouw kvinna kvinne kvinde nainen kobieta zena kadin perempuan wanita nu ж жен женский женщина жін жінка жіноча γυναικα θηλυ
		أنثى زن נקבה महिला स्त्री মহিলা பெண் หญิง 女 女性 여 여성 여자`)
	// Divisions are the characters for a city or a province, which the name of one may lack.
	Divisions = words("市 省 区 县")
	// Generations tell a parent from a child of the same name.
	Generations = words("jr jnr junior sr snr senior ii iii iv 2nd 3rd 4th filho hijo fils")
	// RoleMailboxes are the local parts of addresses that several people share.
	RoleMailboxes = words(mailboxes)
	// FemaleNames are given names seldom borne by men, roughly commonest first.
	FemaleNames = words(female)
	// MaleNames are given names seldom borne by women, roughly commonest first.
	MaleNames = words(male)
	// Surnames are common family names of many countries.
	Surnames = words(surnames)
	// NameParticles begin a family name of several words.
	NameParticles = words("van von der den ter ten de del della di da dos das du la le al el bin ibn mc mac o st san santa")
	// StreetWords mark a value as a street address.
	StreetWords = words(streets)
	// OrganisationWords mark a value as the name of an organisation.
	OrganisationWords = words(organisations)
	// StreetEndings end the names of streets in languages that write them as one word.
	StreetEndings = words("strasse str weg allee platz gasse straat laan gatan vagen vej gade katu")
	// Attributes are words that tell otherwise equal things apart: colours, sizes, sides.
	Attributes = words(`black white red blue green yellow pink purple orange brown gray grey silver gold beige navy cyan magenta
		north south east west northern southern eastern western northeast northwest southeast southwest upper lower
		left right small medium large mens womens boys girls schwarz weiss blau grun gelb noir blanc rouge bleu vert
		negro blanco rojo azul verde nero bianco rosso`)
	// Directions has the words that contain each of north, south, east and west.
	Directions = groups(`north northeast northwest nord norte noord
		south southeast southwest sud zuid
		east northeast southeast ost oost
		west northwest southwest ouest oeste ovest`)
	// Qualifiers make a title that of another work: a notice about an article, or another recording of a song.
	Qualifiers = words(`correction retraction addendum reply response rejoinder comment comments commentary supplement supplementary appendix
		live remix remixed acoustic instrumental karaoke demo unplugged reprise acapella cappella orchestral dub extended
		abridged workbook trailer`)
	// SerialWords precede or follow the number of one work in a series.
	SerialWords = words("part pt volume vol book chapter episode season series phase type edition teil band tome tomo parte partie")
	// RomanNumerals has a numeral, then its value. It omits those that are also letters or names.
	RomanNumerals = groups("ii 2\niii 3\niv 4\nvii 7\nviii 8\nix 9\nxii 12\nxiii 13\nxiv 14\nxv 15\nxvi 16\nxvii 17\nxviii 18\nxix 19")
	// Sizes are those of clothes.
	Sizes = words("xxs xs s m l xl xxl xxxl")
	// Editions are words that make a product another product.
	Editions = words(`pro professional plus max mini ultra lite deluxe premium premier ultimate basic junior kids
		standard xl xxl upgrade refill academic enterprise diet decaf remix er xr`)
	// UnitWords come before the number of a flat or an office.
	UnitWords = words("apartment apt flat unit suite ste room rm wohnung whg apto appt apartamento appartement квартира кв")
	// FloorWords come before or after the number of a floor.
	FloorWords = words("floor fl flr level lvl etage og piso andar этаж")
	// BoxWords come before the number of a post office box.
	BoxWords = words("box pobox pob postfach postbus postboks bp apartado apdo casilla")
	// NumberLabels come before a house number and add nothing to it.
	NumberLabels = words("no nr num number")
	// AddressCounters follow the numbers of a Chinese, Japanese or Korean address.
	AddressCounters = words("丁目 番地 番 号室 号楼 号 號 の 条 條 階 楼 樓 层 層 室 巷 弄 段 单元 栋 幢 번지 번길 호 층")
	// DateCounters follow the numbers of a Chinese or Japanese date.
	DateCounters = words("年 月 日")
	// FunctionWords are articles, conjunctions and prepositions.
	FunctionWords = words("the of and for in on at to with by from an de la le les du des el los las del der die das und von di da do")
)

// groups reads one group a line. Spaces part the entries, and an underscore is
// a space inside one.
func groups(text string) [][]string {
	var all [][]string
	for line := range strings.Lines(text) {
		group := strings.Fields(line)
		for i, entry := range group {
			group[i] = strings.ReplaceAll(entry, "_", " ")
		}
		if len(group) > 0 {
			all = append(all, group)
		}
	}
	checksum += xxhash.Sum64(fmt.Appendf(nil, "%q", all))
	return all
}

// checksum is the sum of the hashes of all lists. Every list is parsed by groups
// during package initialisation, so a new list is covered without registration.
var checksum uint64

// Fingerprint changes when any entry of any list does.
func Fingerprint() uint64 { return checksum }

func words(text string) []string { return slices.Concat(groups(text)...) }
