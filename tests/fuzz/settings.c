/* Parts: a settings file, and a key and a value for `config set`. */
#include "tests/fuzz/fuzz.h"
#include "workflows/config.h"

FORM(settings, settings_clear)

static bool load(struct settings *settings, const struct buffer *text)
{
    struct buffer report = {0};
    files_hold(text);
    bool is_sound = config_load(settings, "settings.yaml", (char *[]){NULL}, &report) == 0;
    files_hold(NULL);
    REQUIRE(is_sound == (report.length == 0));
    buffer_clear(&report);
    return is_sound;
}

static struct buffer show(const struct settings *settings, bool as_json)
{
    struct buffer text = {0}, report = {0};
    REQUIRE(config_get(settings, NULL, as_json, &text, &report) == 0);
    return text;
}

/* What `config get` prints is a file with the same settings. */
static void require_readable(struct settings *settings)
{
    struct settings copy = {0};
    struct buffer yaml = show(settings, false);
    REQUIRE(load(&copy, &yaml));
    struct buffer first = show(settings, true), second = show(&copy, true);
    REQUIRE(bytes_equal(&first, &second));
    require_round_trip(&settings_form, settings);
    settings_clear(&copy);
    buffer_clear(&yaml);
    buffer_clear(&first);
    buffer_clear(&second);
}

static bool change(struct settings *settings, const char *key, const char *value)
{
    struct buffer report = {0}, shown = {0};
    struct buffer before = show(settings, true);
    bool is_changed = config_set(settings, key, value, &report) == 0;
    struct buffer after = show(settings, true);
    REQUIRE(is_changed || (report.length > 0 && bytes_equal(&before, &after)));
    if (is_changed)
        require_readable(settings);
    config_get(settings, key, false, &shown, &report);
    buffer_clear(&report);
    buffer_clear(&shown);
    buffer_clear(&before);
    buffer_clear(&after);
    return is_changed;
}

static bool run(const struct buffer *input)
{
    struct parts parts = parts_split(input);
    struct settings settings = {0};
    bool is_sound = load(&settings, &parts.of[0]);
    if (is_sound)
        require_readable(&settings);
    if (is_sound && parts.of[1].length > 0)
        is_sound = change(&settings, parts.of[1].data, parts.of[2].data);
    settings_clear(&settings);
    parts_clear(&parts);
    return is_sound;
}

static void sow(void)
{
    seed_examples("{burst-pbs,bursting/settings}.yaml", "");
    seed_text(ACCEPTED, "defaults: {on-failure: kill-step, env: {A: 'x y'}}\nlicenses: {m: 4}\nauth: key\n"
                        "accounting: {gatherer: proc, interval: 1s}\nnode-timeout: 30s\nfan-out: 4" NEXT_PART
                        "licenses.m" NEXT_PART "8");
    seed_text(ACCEPTED,
              "bursts:\n  s: {provider: slurm, nodes: 2, offset: 10, auto: true, idle: 5m, args: [-p]}\n"
              "  h: {provider: ssh, hosts: 'n[1-2]'}\n  k: {provider: kubernetes, image: i}" NEXT_PART
              "bursts.s.max-nodes" NEXT_PART "4");
    seed_text(REFUSED, "{}" NEXT_PART "defaults.timeout" NEXT_PART "10:30");
}

const struct target settings_target = {"settings", run, sow};
