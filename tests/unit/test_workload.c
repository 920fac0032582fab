/* The names of workloads: from command lines, pods and the engines' files. */
#include <stdio.h>

#include "model/workload.h"
#include "output/text/terminal.h"
#include "trace/kernel/engines.h"
#include "unit.h"

#define ID "3f4e8a9b2c1d3f4e8a9b2c1d3f4e8a9b2c1d3f4e8a9b2c1d3f4e8a9b2c1d0000"
#define TOMCAT                                                                 \
	"/usr/bin/java "                                                       \
	"-Djava.util.logging.config.file=/etc/tomcat/logging.properties "      \
	"-Xmx1g -classpath /a.jar:/b.jar --add-opens "                         \
	"java.base/java.io=ALL-UNNAMED org.apache.catalina.startup.Bootstrap " \
	"start"

static void expect_workload(struct attributes *attributes, const char *command,
			    const char *expected)
{
	workload_set(attributes, command);
	assert_string_equal(attributes->values[ATTRIBUTE_WORKLOAD], expected);
	attributes_free(attributes);
}

TEST(commands_give_their_application_and_no_secret)
{
	static const char *const cases[][2] = {
		{ "/usr/bin/python3 /usr/bin/gunicorn -w 2 -b web:http "
		  "shop.wsgi:application",
		  "shop.wsgi" },
		{ "python3 -m gunicorn --bind 127.0.0.1:80 -c python:conf "
		  "shop.wsgi",
		  "shop.wsgi" },
		{ "gunicorn: worker [shop.wsgi:application]", "shop.wsgi" },
		{ "gunicorn -b :80 wsgi", "wsgi" },
		{ "uvicorn --port 80 main:app", "main" },
		{ "python3 /bin/celery -b amqp://me:hunter2@mq -A tasks worker",
		  "tasks" },
		{ "python3.11 -u -X dev /srv/jobs/mail.py 17", "mail.py" },
		{ "python3 -Im http.server", "http.server" },
		{ "python3 -c hunter2", "python3" },
		{ "puma 5.6.5 (tcp://0.0.0.0:3000) [shop]", "shop" },
		{ "puma: cluster worker 0: 3684 [shop]", "shop" },
		{ "puma: cluster worker 1: 3684 [20260301120000]", "puma" },
		{ "ruby --yjit -I lib /srv/feed.rb", "feed.rb" },
		{ "sidekiq 7.2 shop [0 of 10 busy]", "sidekiq" },
		{ TOMCAT, "Bootstrap" },
		{ "java -Xmx1g -jar /srv/shop-1.4.2.jar --password hunter2",
		  "shop" },
		{ "java -Dname=two words com.shop.Main", "Main" },
		{ "java -m shop/com.shop.Main", "Main" },
		{ "java -cp . Main", "Main" },
		{ "node --max-old-space-size=4096 /usr/bin/tsc -p .", "tsc" },
		{ "node --inspect server.js", "server.js" },
		{ "node --token hunter2 server.js", "node" },
		{ "php-fpm: pool www", "php-fpm" },
		{ "php8.2 -d memory_limit=1G artisan queue:work", "artisan" },
		{ "/usr/bin/etcd --name 17", "etcd" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect_workload(&(struct attributes){ 0 }, cases[i][0],
				cases[i][1]);
}

TEST(any_command_gives_a_part_of_itself)
{
	static const char *const pieces[] = {
		"java", "python3", "puma", "gunicorn", " ",   " ",
		"-jar", "-m",	   "--x",  "[",	       "]",   ":",
		"/",	".jar",	   "A",	   "-1",       "\xff"
	};
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		struct text command = { 0 };
		struct word found;

		text_add(&command, "");
		for (int i = 0; i < round % 9; i++)
			text_add(&command, pieces[next_random(&seed) %
						  ARRAY_SIZE(pieces)]);
		found = application_in(command.data);
		assert_true(found.start >= command.data &&
			    found.length <= command.length &&
			    found.start + found.length <=
				    command.data + command.length);
		text_free(&command);
	}
}

TEST(a_long_command_keeps_its_application)
{
	struct text text = { 0 };

	terminal_add_command(&text, TOMCAT, "jvm", "Bootstrap", 40);
	assert_string_equal(text.data, "java ... Bootstrap start");
	text_clear(&text);
	terminal_add_command(&text, TOMCAT, "jvm", "shop", 18);
	assert_string_equal(text.data, "shop: Bootstrap...");
	text_free(&text);
}

TEST(pods_lose_what_their_controller_added)
{
	static const char *const cases[][2] = {
		{ "web-api-7d4b9c8f6d-x2lqz", "web-api" },
		{ "agent-x2lqz", "agent" },
		{ "db-0", "db" },
		{ "backup-29374650-x2lqz", "backup" },
		{ "my-redis", "my-redis" },
		{ "solo", "solo" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(pod_owner_length(cases[i][0]),
				 strlen(cases[i][1]));
}

TEST(a_unit_counts_only_if_it_is_one_service)
{
	static const char *const cases[][2] = { { "shop.service",
						  "shop.service" },
						{ "cron.service", "a.py" },
						{ "run-u17.service", "a.py" } };
	struct attributes attributes = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		attribute_set(&attributes, ATTRIBUTE_UNIT, cases[i][0]);
		expect_workload(&attributes, "python3 a.py", cases[i][1]);
	}
}

TEST(each_engines_files_name_the_container)
{
	static const char *const cases[][3] = {
		{ "docker", "shop", "shop:1.4" },
		{ "containerd", "prod/web/app", "shop:1.4" },
		{ "cri-o", "prod/web/app", "shop:1.4" },
		{ "podman", "shop", "localhost/shop:1.4" },
	};
	struct attributes attributes = { 0 };
	char root[64];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(root, sizeof(root), "tests/unit/engines/%s",
			 cases[i][0]);
		assert_false(engines_describe_below(root, &ID[1], &attributes));
		assert_true(engines_describe_below(root, ID, &attributes));
		assert_string_equal(attributes.values[ATTRIBUTE_IMAGE],
				    cases[i][2]);
		expect_workload(&attributes, "python3 a.py", cases[i][1]);
	}
}

RUN_TESTS(cmocka_unit_test(commands_give_their_application_and_no_secret),
	  cmocka_unit_test(any_command_gives_a_part_of_itself),
	  cmocka_unit_test(a_long_command_keeps_its_application),
	  cmocka_unit_test(pods_lose_what_their_controller_added),
	  cmocka_unit_test(a_unit_counts_only_if_it_is_one_service),
	  cmocka_unit_test(each_engines_files_name_the_container))
