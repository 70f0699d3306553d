package credentials

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const mavenSettings = `<?xml version="1.0" encoding="UTF-8"?>
<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
  <!-- <password>SECRET</password> -->
  <localRepository> /data/m2 </localRepository>
  <proxies><proxy><host>proxy.test</host></proxy></proxies>
  <servers>
    <server><id>own</id><username>René</username><password><![CDATA[SECRET]]></password><passphrase>SECRET</passphrase></server>
    <server><id>ci</id><password>${env.CI_PASSWORD}</password></server>
    <server><id>gitlab</id><configuration><httpHeaders><property><name>Job</name><value>SECRET</value></property></httpHeaders></configuration></server>
  </servers>
  <mirrors><mirror><url>https://me:SECRET@one.test/?a&amp;b</url></mirror></mirrors>
  <profiles><profile><properties><sonar.token>SECRET</sonar.token><dbPass>SECRET</dbPass><region>eu</region></properties></profile></profiles>
</settings>
`

const gradleProperties = `# password=SECRET \
org.gradle.jvmargs=-Xmx2g \
    -Dfile.encoding=UTF-8
repoPassword SECRET
signingKey=first\
  SECRET
signing.keyId : 24875D73
keyAlias=upload
repo=https\://me\:SECRET@one.test/
systemProp.https.proxyHost=proxy.test
useAuth=true
`

// listSavedForms returns text as editors save it.
func listSavedForms(t *testing.T, text string) map[string]string {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"clean": text, "BOM": "\ufeff" + text, "UTF-16": utf16, "leading newline": "\n" + text, "no final newline": strings.TrimSpace(text),
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "CR": strings.ReplaceAll(text, "\n", "\r"),
	}
}

func TestFilterMavenSettingsRemovesOnlyCredentialsAndProxies(t *testing.T) {
	filtered := FilterMavenSettings(mavenSettings)
	for _, expected := range []string{"<username>René<", "${env.CI_PASSWORD}", "<id>gitlab<", "https://one.test/?a&amp;b", "<region>eu<"} {
		if !strings.Contains(filtered, expected) {
			t.Errorf("expected %q in:\n%s", expected, filtered)
		}
	}
	if strings.Contains(filtered, "SECRET") || strings.Contains(filtered, "proxy.test") {
		t.Errorf("expected no credential and no proxy in:\n%s", filtered)
	}
	forms := listSavedForms(t, mavenSettings)
	forms["Latin-1"] = strings.NewReplacer("UTF-8", "ISO-8859-1", "é", "\xe9").Replace(mavenSettings)
	for name, text := range forms {
		if actual := FilterMavenSettings(text); actual != filtered || ParseMavenRepository(text) != "/data/m2" {
			t.Errorf("%s: got repository %q and:\n%s", name, ParseMavenRepository(text), actual)
		}
	}
}

func TestFilterMavenSettingsShowsNothingOfAnInvalidFile(t *testing.T) {
	filtered := FilterMavenSettings("<settings><id>SECRET</settings>")
	if _, err := parseMavenSettings(filtered); err == nil || strings.Contains(filtered, "SECRET") || !strings.Contains(filtered, "line 1") {
		t.Errorf("expected an invalid file with only the line number, got %q", filtered)
	}
}

func TestFilterPropertiesRemovesOnlyCredentialsAndProxies(t *testing.T) {
	const expected = "org.gradle.jvmargs=-Xmx2g -Dfile.encoding=UTF-8\nsigning.keyId : 24875D73\nkeyAlias=upload\nrepo=https://one.test/\nuseAuth=true\n"
	for name, text := range listSavedForms(t, gradleProperties) {
		if actual := FilterProperties(text); actual != expected {
			t.Errorf("%s: expected:\n%sgot:\n%s", name, expected, actual)
		}
	}
}

func FuzzFilterMavenSettings(f *testing.F) {
	f.Add(mavenSettings)
	f.Add("<settings><a></settings>")
	f.Fuzz(func(t *testing.T, prefix string) {
		text := strings.Replace(prefix, "<servers>", "<servers><server><password>canary-5417</password></server>", 1)
		if !strings.Contains(prefix, "canary") && !strings.Contains(prefix, "CDATA") && strings.Contains(FilterMavenSettings(text), "canary-5417") {
			t.Errorf("the password in %q was kept", text)
		}
		FilterMavenSettings(prefix)
	})
}

func FuzzFilterProperties(f *testing.F) {
	f.Add(gradleProperties)
	f.Add("a=\\")
	f.Fuzz(func(t *testing.T, prefix string) {
		// The empty line ends any continuation.
		filtered := FilterProperties(prefix + "\n\n\nrepoPassword=canary-5417\n")
		if !strings.Contains(prefix, "canary") && strings.Contains(filtered, "canary-5417") {
			t.Errorf("the password after %q was kept", prefix)
		}
	})
}
