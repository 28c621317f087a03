package schema

import (
	"slices"
	"strings"
	"unicode"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/match/lexicon"
	"github.com/erdb/erdb/internal/match/normalize"
)

// hintWords lists the header words that suggest each kind. A header decides what the values leave
// ambiguous, as between a surname and a town, and is overridden where they contradict it. A word that
// ends in * may also be part of a longer word. Earlier lines take precedence.
var hintWords = []struct {
	kind  normalize.Kind
	words string
}{
	{normalize.Noise, "rowid rownum* rowno rownumber row index idx unnamed created* updated* modified* timestamp* loaded* scraped* crawled* fetched* imported* ingest* inserted* etl batch* recid recordid lineno seq sequence"},
	{normalize.Category, "type status category* class segment tier language lang currency role colour color size style genre dept department stage make"},
	{normalize.Email, "email* mail courriel correo почта 邮箱 メール*"},
	{normalize.Phone, "phone* tel telefon* telefono mobile* cell fax handy movil celular телефон* 手机* 携帯* 휴대* 电话* 電話* 전화* هاتف* الهاتف الجوال मोबाइल फ़ोन फोन טלפון τηλεφωνο โทร*"},
	{normalize.Gender, "gender* sex sexe sexo geschlecht пол 性别 性別 성별 الجنس लिंग"},
	{normalize.Coordinate, "lat lon lng long latitud* longitud* coord* latlon* latlng*"},
	{normalize.Postcode, "zip* postcode* postal* plz cep cap pincode индекс 邮编 郵便*"},
	{normalize.Place, "city* town* suburb* state province* county country* region district village locality municipality place birthplace* ort stadt wohnort land ville pays ciudad pais cidade citta город 城市 都市 市 مدينة* المدينة شهر शहर गाँव עיר πολη จังหวัด"},
	{normalize.Date, "dob birth* born date* geburt* naissance nacimiento nascimento fecha datum рожден* дата 生年月日 出生* 생년월일 تاريخ تاریخ तिथि जन्म* תאריך"},
	{normalize.Address, "address* addr* street* strasse* adres* rue calle direccion endereco indirizzo house* адрес улица 地址 住所 주소 عنوان* العنوان पता כתובת διευθυνση ที่อยู่"}, //nolint:misspell // other languages
	{normalize.MiddleName, "middle* midl* mi mname initial patronym* отчество"},
	{normalize.GivenName, "firstname* first given* forename* fname vorname prenom voornaam imie имя 名"},
	{normalize.FamilyName, "lastname* last surname* family* lname nachname familienname apellido* sobrenome cognome achternaam nazwisko фамилия επωνυμο 姓 นามสกุล"},
	{normalize.Text, "description* desc note* comment* remark* abstract summary author* artist* editor* venue journal publisher* album brand manufacturer* employer* occupation job director* cast url website owner manager assignee supervisor"},
	{normalize.Name, "company* organi* org business* firm firma empresa societe vendor supplier merchant title* titel titre titulo product* item restaurant affiliation* institution* название 公司* 会社* 名称"},
	{normalize.FullName, "fullname* person* patient* customer* contact* employee* client* member* student* фио 姓名 氏名 성명"},
	{normalize.Number, "year* yr age volume vol track quantity qty count price* amount* cost length duration weight height pages rent salary mileage total balance population revenue"},
	{normalize.Code, "id uuid guid ssn isbn* issn doi mrn barcode sku ean upc gtin mpn vat tax* passport* licen* account* code ref reference serial* iban nino number no"},
}

// hint is what a column's name suggests.
type hint struct {
	kind  normalize.Kind
	words []string
}

func (h hint) has(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(h.words, word) })
}

// isName reports whether the header says "name" in some language.
func (h hint) isName() bool {
	return h.has("name", "names", "nom", "nombre", "nome", "naam", "имя", "ονομα", "الاسم", "اسم", "ชื่อ", "名前", "이름", "नाम", "নাম", "שם", "نام", "nama", "isim")
}

// isIdentifier reports whether the header ends as vendor_no and customer_id do.
func (h hint) isIdentifier() bool {
	return len(h.words) > 1 && hint{words: h.words[len(h.words)-1:]}.has("id", "no", "nr", "num", "number", "code", "key", "ref")
}

func (h hint) isAge() bool {
	return h.has("age", "alter", "edad", "idade", "возраст", "年龄", "年齢", "나이", "आयु", "उम्र", "العمر", "גיל", "อายุ", "umur", "wiek", "leeftijd")
}

// isUnit reports whether the header is that of a flat's or an office's number.
func (h hint) isUnit() bool {
	return slices.ContainsFunc(h.words, func(word string) bool { return slices.Contains(lexicon.UnitWords, word) })
}

// isEventTime reports whether the header is that of the time of an event.
func (h hint) isEventTime() bool {
	return len(h.words) <= 2 && h.has("time", "ts", "timestamp", "datetime", "when") && (h.kind != normalize.Noise || h.has("timestamp"))
}

// isSerialNumber reports whether the header is that of a number issued once for each event or item.
func (h hint) isSerialNumber() bool {
	return h.has("order", "invoice", "transaction", "receipt", "ticket", "booking", "serial", "vin")
}

// isPublicIdentifier reports whether the header is that of an identifier which is issued once, outside the table.
func (h hint) isPublicIdentifier() bool {
	return h.has("doi", "isbn", "issn", "pmid", "isrc", "ean", "upc", "gtin", "barcode", "ssn", "nino", "nhs", "mrn", "vat", "tax", "ein", "tin", "lei", "duns",
		"registration", "reg", "crn", "siren", "siret", "cnpj", "cpf", "nif", "inn", "инн", "vin", "imei", "isin") || h.has("company") && h.isIdentifier()
}

// isAmount reports whether the header is that of a continuous quantity, which may be close without
// being equal.
func (h hint) isAmount() bool {
	return h.has("price", "amount", "cost", "rent", "salary", "mileage", "total", "balance", "population", "revenue", "donated", "donation", "fee", "spend")
}

// isEventDate reports whether the header is that of the date on which something other than a birth happened.
func (h hint) isEventDate() bool {
	return h.has("filed", "filing", "issued", "issue", "joined", "join", "hired", "hire", "admitted", "admission", "visit", "signup",
		"registered", "registration", "enrolled", "since", "start", "end", "expiry", "expires", "order", "purchase", "paid", "published", "died", "death")
}

func (h hint) isBirth() bool {
	return slices.ContainsFunc(h.words, func(word string) bool {
		return slices.ContainsFunc([]string{"dob", "yob", "birth", "born", "geb", "naissance", "nacimiento", "nascimento", "рожден", "生", "생년", "الميلاد", "تولد", "जन्म", "לידה", "เกิด", "γεννησ", "urodzenia", "lahir", "nascita"}, func(part string) bool {
			return strings.Contains(word, part)
		})
	})
}

// readHeader splits a name at punctuation and changes of case, and looks up its words.
func readHeader(name string) hint {
	var spaced []rune
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced = append(spaced, ' ')
		}
		if previous = r; r >= 0xc0 && r < 0x250 {
			spaced = append(spaced, []rune(strings.ToLower(string(textnorm.AppendFolded(nil, string(r)))))...)
		} else {
			spaced = append(spaced, unicode.ToLower(r))
		}
	}
	h := hint{words: strings.FieldsFunc(string(spaced), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) })}
	whole := strings.Join(h.words, "")
	for _, line := range hintWords {
		for word := range strings.FieldsSeq(line.words) {
			stem, partial := strings.CutSuffix(word, "*")
			if h.has(stem) || whole == stem || partial && (len(stem) > 5 && strings.Contains(whole, stem) || slices.ContainsFunc(h.words, func(w string) bool { return strings.HasPrefix(w, stem) })) {
				if h.kind = line.kind; h.isIdentifier() && slices.Contains([]normalize.Kind{normalize.Name, normalize.FullName, normalize.Text}, h.kind) {
					h.kind = normalize.Code
				}
				return h
			}
		}
	}
	return h
}
