// This keeps to Java 8, the oldest release that is tested.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.StringJoiner;
import java.util.function.ToLongFunction;
import java.util.zip.Deflater;
import javax.management.ObjectName;

/** Says its PID, then answers each line of input with a line of JSON. */
public class Orders {
    static final int BLOCK_BYTES = 1024, BLOCKS_PER_MIB = 1024;
    static final byte[][] kept = new byte[8 * BLOCKS_PER_MIB][];
    static byte[][] held;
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

    static int hold(int mib) {
        held = new byte[mib * BLOCKS_PER_MIB][BLOCK_BYTES];
        return mib;
    }

    static long churnOnThreads(int threads) throws InterruptedException {
        for (int i = 0; i < threads; i++) {
            Thread thread = new Thread(() -> churn(20));
            thread.start();
            thread.join();
        }
        return state;
    }

    /** By every thread, those that have ended too. */
    static Object allocated() throws Exception {
        return ManagementFactory.getPlatformMBeanServer().getAttribute(
            new ObjectName("java.lang:type=Threading"),
            "TotalThreadAllocatedBytes");
    }

    /** An OutOfMemoryError that a larger heap would not cure. */
    static int askForTooLongAnArray() {
        try {
            return new long[Integer.MAX_VALUE].length;
        } catch (OutOfMemoryError expected) {
            return 0;
        }
    }

    /** Fills the heap, so that young collections turn into full ones. */
    static int exhaust() {
        try {
            ArrayList<byte[]> all = new ArrayList<>();
            while (true) {
                all.add(new byte[16 * BLOCK_BYTES]);
            }
        } catch (OutOfMemoryError expected) {
            return 0;
        }
    }

    /** Deflating holds a critical region of JNI, which puts collections off. */
    static long churnWhileDeflating(int mib) throws InterruptedException {
        Thread deflating = new Thread(() -> {
            byte[] input = new byte[256 * BLOCK_BYTES];
            byte[] output = new byte[BLOCK_BYTES];
            Deflater deflater = new Deflater();
            while (!Thread.interrupted()) {
                deflater.reset();
                deflater.setInput(input);
                deflater.deflate(output);
            }
        });
        deflating.start();
        try {
            return churn(mib);
        } finally {
            deflating.interrupt();
            deflating.join();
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

    /** Many small objects take a full collection long to mark. */
    static int holdSmall(int thousands) {
        held = new byte[1000 * thousands][0];
        return thousands;
    }

    /** Each one's start in milliseconds, and its length in nanoseconds. */
    static String timedCollections(int times) {
        StringJoiner json = new StringJoiner(", ", "[", "]");
        for (int i = 0; i < times; i++) {
            // Samples cannot tell two pauses apart unless one falls between.
            long until = System.nanoTime() + 20_000_000;
            while (System.nanoTime() < until) { }
            long start = System.currentTimeMillis(), began = System.nanoTime();
            System.gc();
            long length = System.nanoTime() - began;
            json.add("[" + start + ", " + length + "]");
        }
        return json.toString();
    }

    static String ofEachBean(ToLongFunction<GarbageCollectorMXBean> figure) {
        StringJoiner json = new StringJoiner(", ", "{", "}");
        for (GarbageCollectorMXBean bean :
             ManagementFactory.getGarbageCollectorMXBeans()) {
            json.add('"' + bean.getName() + "\": " + figure.applyAsLong(bean));
        }
        return json.toString();
    }

    static Object obey(String order, int amount) throws Exception {
        switch (order) {
            case "go": return churn(200) + repeat(2, System::gc);
            case "churn": return churn(amount);
            case "critical": return churnWhileDeflating(amount);
            case "garbage": return repeat(amount * BLOCKS_PER_MIB,
                                          () -> kept[0] = new byte[BLOCK_BYTES]);
            case "exhaust": return exhaust();
            case "hold": return hold(amount);
            case "threads": return churnOnThreads(amount);
            case "allocated": return allocated();
            case "too-long": return askForTooLongAnArray();
            case "gc": return repeat(amount, System::gc);
            case "dump": return repeat(amount, Thread::getAllStackTraces);
            case "histogram": return histogram();
            case "histogram-all": return histogram("-all");
            case "small": return holdSmall(amount);
            case "timed-gc": return timedCollections(amount);
            case "counts":
                return ofEachBean(GarbageCollectorMXBean::getCollectionCount);
            case "times":
                return ofEachBean(GarbageCollectorMXBean::getCollectionTime);
            default: throw new IllegalArgumentException(order);
        }
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input =
            new BufferedReader(new InputStreamReader(System.in));
        System.out.println(Files.readSymbolicLink(Paths.get("/proc/self")));
        for (String line; (line = input.readLine()) != null;) {
            String[] words = line.split(" ");
            int amount = words.length > 1 ? Integer.parseInt(words[1]) : 0;
            System.out.println(obey(words[0], amount));
        }
    }
}
