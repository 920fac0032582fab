import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.StringJoiner;
import javax.management.ObjectName;

/** Says its PID, then answers each line of input with a line of JSON. */
public class Orders {
    static final int BLOCK_BYTES = 1024, BLOCKS_PER_MIB = 1024;
    static final byte[][] kept = new byte[8 * BLOCKS_PER_MIB][];
    static long state = 1;

    /** Some blocks live long enough to be promoted, and die later. */
    static long churn(int mib) {
        for (int i = 0; i < mib * BLOCKS_PER_MIB; i++) {
            state = state * 6364136223846793005L + 1442695040888963407L;
            int slot = (int) (state >>> 33) % kept.length;
            kept[i % 4 == 0 ? slot : 0] = new byte[BLOCK_BYTES];
        }
        return state;
    }

    /** Fills the heap, so that young collections turn into full ones. */
    static int exhaust() {
        try {
            var all = new ArrayList<byte[]>();
            while (true) {
                all.add(new byte[16 * BLOCK_BYTES]);
            }
        } catch (OutOfMemoryError expected) {
            return 0;
        }
    }

    static int repeat(int times, Runnable action) {
        for (int i = 0; i < times; i++) {
            action.run();
        }
        return times;
    }

    /** As jcmd GC.class_histogram, which collects first unless told -all. */
    static int histogram(String... options) throws Exception {
        ManagementFactory.getPlatformMBeanServer().invoke(
            new ObjectName("com.sun.management:type=DiagnosticCommand"),
            "gcClassHistogram", new Object[] {options},
            new String[] {String[].class.getName()});
        return 0;
    }

    static String counts() {
        var json = new StringJoiner(", ", "{", "}");
        for (var bean : ManagementFactory.getGarbageCollectorMXBeans()) {
            json.add('"' + bean.getName() + "\": " + bean.getCollectionCount());
        }
        return json.toString();
    }

    static Object obey(String order, int amount) throws Exception {
        return switch (order) {
            case "go" -> churn(200) + repeat(2, System::gc);
            case "churn" -> churn(amount);
            case "garbage" -> repeat(amount * BLOCKS_PER_MIB,
                                     () -> kept[0] = new byte[BLOCK_BYTES]);
            case "exhaust" -> exhaust();
            case "gc" -> repeat(amount, System::gc);
            case "dump" -> repeat(amount, Thread::getAllStackTraces);
            case "histogram" -> histogram();
            case "histogram-all" -> histogram("-all");
            case "counts" -> counts();
            default -> throw new IllegalArgumentException(order);
        };
    }

    public static void main(String[] arguments) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println(ProcessHandle.current().pid());
        for (String line; (line = input.readLine()) != null;) {
            String[] words = line.split(" ");
            int amount = words.length > 1 ? Integer.parseInt(words[1]) : 0;
            System.out.println(obey(words[0], amount));
        }
    }
}
